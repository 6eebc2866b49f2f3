#include "inspect/names.h"

#include "weak/weak.h"

#include <dlfcn.h>
#include <elf.h>
#include <inttypes.h>
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Escaping. */

typedef struct {
    char text[8];
} escaped;

/* The bytes of the printable character at `at`, or 0. The second byte's range rules out C1 controls, overlong
 * forms, surrogates and what lies past U+10FFFF. */
static size_t printable_length(const unsigned char *at) {
    static const struct {
        unsigned char first_max, length, second_min, second_max;
    } forms[] = {{0x1f, 0, 0, 0},       {0x7e, 1, 0, 0xff},    {0xc1, 0, 0, 0},       {0xc2, 2, 0xa0, 0xbf},
                 {0xdf, 2, 0x80, 0xbf}, {0xe0, 3, 0xa0, 0xbf}, {0xec, 3, 0x80, 0xbf}, {0xed, 3, 0x80, 0x9f},
                 {0xef, 3, 0x80, 0xbf}, {0xf0, 4, 0x90, 0xbf}, {0xf3, 4, 0x80, 0xbf}, {0xf4, 4, 0x80, 0x8f},
                 {0xff, 0, 0, 0}};
    size_t form = 0;
    while (at[0] > forms[form].first_max) {
        form++;
    }
    if (at[1] < forms[form].second_min || at[1] > forms[form].second_max) {
        return 0;
    }
    for (size_t i = 2; i < forms[form].length; i++) {
        if ((at[i] & 0xc0) != 0x80) {
            return 0;
        }
    }
    return forms[form].length;
}

/* Takes one character from `*cursor`, which is not at the end. */
static escaped escape_next(const char **cursor, text_style style) {
    const unsigned char *const at = (const unsigned char *)*cursor;
    const size_t length = printable_length(at);
    const bool quoted = style != TEXT_PLAIN;
    escaped next = {{0}};
    *cursor += length ? length : 1;
    if (quoted && (*at == '"' || *at == '\\')) {
        next = (escaped){{'\\', (char)*at}};
    } else if (style == TEXT_DOT && *at == '&') {
        next = (escaped){"&amp;"};
    } else if (length) {
        memcpy(next.text, at, length);
    } else if (style == TEXT_PROMETHEUS && *at == '\n') {
        next = (escaped){"\\n"};
    } else if (style == TEXT_JSON && *at < 0x80) {
        snprintf(next.text, sizeof next.text, "\\u%04x", *at);
    } else {
        snprintf(next.text, sizeof next.text, "%s\\x%02x", quoted ? "\\" : "", *at);
    }
    return next;
}

void text_write(FILE *out, const char *text, text_style style) {
    while (*text) {
        fputs(escape_next(&text, style).text, out);
    }
}

size_t text_length(const char *text, text_style style) {
    size_t length = 0;
    while (*text) {
        length += strlen(escape_next(&text, style).text);
    }
    return length;
}

short_text text_shorten(const char *text, text_style style) {
    short_text result = {{0}};
    for (size_t used = 0; *text;) {
        const escaped next = escape_next(&text, style);
        const size_t length = strlen(next.text);
        if (used + length > SHORT_TEXT_MAX) {
            memcpy(result.text + used, "...", sizeof "...");
            break;
        }
        memcpy(result.text + used, next.text, length);
        used += length;
    }
    return result;
}

/* The table of names. */

/* A placeholder is this byte, an address and a semicolon. Any other text has its control characters escaped.
 */
#define PLACEHOLDER "\001"

typedef struct {
    uintptr_t address;
    node_name *resolved;
} site_record;

static int compare_texts(const void *left, const void *right) {
    return strcmp(((const node_name *)left)->text, ((const node_name *)right)->text);
}

static bool make_room(name_table *names) {
    if (names->count < names->capacity) {
        return true;
    }
    const size_t capacity = 2 * names->capacity + 16;
    node_name **const grown = realloc((void *)names->all, capacity * sizeof *grown);
    if (grown) {
        names->all = grown;
        names->capacity = capacity;
    }
    return grown != NULL;
}

node_name *name_of_text(name_table *names, const char *text) {
    node_name *const *const known = tfind(&(node_name){.text = text}, &names->by_text, compare_texts);
    if (known) {
        return *known;
    }
    const size_t size = strlen(text) + 1;
    node_name *const fresh = make_room(names) ? malloc(sizeof *fresh + size) : NULL;
    if (fresh) {
        *fresh = (node_name){.text = memcpy(fresh + 1, text, size), .index = names->count};
    }
    if (!fresh || !tsearch(fresh, &names->by_text, compare_texts)) {
        free(fresh);
        names->out_of_memory = true;
        names->spare.text = "(no memory for the label)";
        return &names->spare;
    }
    names->all[names->count++] = fresh;
    return fresh;
}

static node_name *resolve(name_table *names, uintptr_t return_address) {
    const uintptr_t call = call_before(return_address);
    char text[512];
    if (names->leaves_placeholders) {
        snprintf(text, sizeof text, PLACEHOLDER "%016" PRIxPTR ";", return_address);
        node_name *const placeholder = name_of_text(names, text);
        placeholder->is_placeholder = placeholder != &names->spare;
        return placeholder;
    }
    Dl_info place;
    if (!dladdr((const void *)call, &place)) {
        snprintf(text, sizeof text, "0x%" PRIxPTR, call);
    } else if (place.dli_sname) {
        snprintf(text, sizeof text, "%.480s+0x%" PRIxPTR, place.dli_sname, call - (uintptr_t)place.dli_saddr);
    } else {
        /* addr2line takes the file's own addresses, which the loader shifts unless they are fixed. */
        const bool is_fixed = ((const Elf64_Ehdr *)place.dli_fbase)->e_type == ET_EXEC;
        const char *const slash = strrchr(place.dli_fname, '/');
        snprintf(text, sizeof text, "%.480s+0x%" PRIxPTR, slash ? slash + 1 : place.dli_fname,
                 call - (is_fixed ? 0 : (uintptr_t)place.dli_fbase));
    }
    return name_of_text(names, text);
}

node_name *name_of_site(name_table *names, uintptr_t address) {
    site_record *const *const known =
        tfind(&(site_record){.address = address}, &names->by_site, compare_addresses);
    if (known) {
        return (*known)->resolved;
    }
    node_name *const resolved = resolve(names, address);
    site_record *const fresh = malloc(sizeof *fresh);
    if (fresh) {
        *fresh = (site_record){address, resolved};
        if (!tsearch(fresh, &names->by_site, compare_addresses)) {
            free(fresh);
        }
    }
    return resolved;
}

node_name *name_of_node(name_table *names, const node *subject) {
    const label given = label_of(subject);
    if (given.name) {
        return name_of_text(names, given.name);
    }
    if (node_has(subject, NODE_TYPED)) {
        return name_of_text(names, fields_type(subject)->description.name);
    }
    if (node_has(subject, NODE_CONTAINER)) {
        return name_of_text(names, weak_kind_name(weak_payload_of(subject)->kind));
    }
    return given.site ? name_of_site(names, (uintptr_t)given.site) : name_of_text(names, "(unlabelled)");
}

short_text name_of_field(const node *typed, size_t word) {
    const type_record *const type = fields_type(typed);
    const gc_field *const field = type_field_at(type, word);
    char index[sizeof "[18446744073709551615]"] = "";
    if (field->count > 1) {
        (void)snprintf(index, sizeof index, "[%zu]", word - field->offset / sizeof(void *));
    }
    short_text name;
    (void)snprintf(name.text, sizeof name.text, "%.110s%s%.110s%s", type->description.name,
                   *field->name ? "." : "", field->name, index);
    return text_shorten(name.text, TEXT_PLAIN);
}

void name_write(FILE *out, const node_name *name, text_style style) {
    if (name->is_placeholder) {
        fputs(name->text, out);
    } else {
        text_write(out, name->text, style);
    }
}

short_text name_shorten(const node_name *name, text_style style) {
    short_text shown = text_shorten(name->text, style);
    if (name->is_placeholder) {
        snprintf(shown.text, sizeof shown.text, "%s", name->text);
    }
    return shown;
}

void names_write_with_sites(FILE *out, const char *text, text_style style) {
    name_table names = {0};
    while (!ferror(out)) {
        const size_t length = strcspn(text, PLACEHOLDER);
        fwrite(text, 1, length, out);
        if (text[length] == '\0') {
            break;
        }
        char *end = NULL;
        name_write(out, name_of_site(&names, strtoull(text + length + 1, &end, 16)), style);
        text = end + (*end == ';');
    }
    names_free(&names);
}

typedef struct {
    reporter errors; /* a copy, since the heap may be gone by the time of the report */
    const char *call;
    char text[REPORT_TEXT_SIZE];
} finding;

static void report_finding(const void *data) {
    const finding *const found = data;
    char text[REPORT_TEXT_SIZE] = "";
    FILE *const out = fmemopen(text, sizeof text - 1, "w");
    if (out) {
        names_write_with_sites(out, found->text, TEXT_PLAIN);
        fclose(out);
    }
    report(&found->errors, GC_ERR_VERIFY, found->call, "%s", out ? text : found->text);
}

void names_report_with_sites(const reporter *errors, const char *call, const char *format, ...) {
    finding found = {.errors = {errors->abort_on_misuse}, .call = call};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(found.text, sizeof found.text, format, arguments);
    va_end(arguments);
    callback_queue(report_finding, &found, sizeof found, ON_PROGRAMS_THREAD);
}

void names_free(name_table *names) {
    tdestroy(names->by_text, free);
    tdestroy(names->by_site, free);
    free((void *)names->all);
}
