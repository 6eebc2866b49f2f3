#include "options/settings.h"

#include "base/compiler.h"

#include <assert.h>
#include <inttypes.h>

/* The table of options, and the ways to find a row in it. */

typedef struct {
    const char *name; /* in lower case */
    const value_form *form;
    gc_option option;      /* where the number is stored; unused with FORM_NAME */
    gc_option size_option; /* with FORM_THRESHOLD, where a size is stored; `option` is for a percent */
    int64_t initial;
    int64_t min;
    int64_t max;         /* does not apply to size_option */
    const char *allowed; /* the form and the range in words, for messages */
} option_key;

/* A form that is one of two words, which stand for 0 and 1. */
#define CHOICE(zero, one) (&(const value_form){.words = {zero, one}})

#define ON_OR_OFF(name, option, is_on)                                                                       \
    { name, &FORM_SWITCH, option, .initial = (is_on), .max = 1, .allowed = "on or off" }

static const char ANY_LIMIT[] = "off, a size such as 512M, or a share of memory up to 100%";

/* Options are printed in this order. docs/options.md repeats the defaults, and a test compares the two. */
static const option_key option_keys[] = {
    {"mode", CHOICE("generational", "incremental"), GC_OPT_MODE, .initial = GC_GENERATIONAL, .max = 1,
     .allowed = "generational or incremental"},
    ON_OR_OFF("auto", GC_OPT_AUTO, 1),
    {"minor", &FORM_THRESHOLD, GC_OPT_MINOR_PERCENT, GC_OPT_MINOR_BYTES, .initial = 0, .max = 200,
     .allowed = "auto, 1% to 200%, or a size such as 512K"},
    {"major", &FORM_THRESHOLD, GC_OPT_MAJOR_PERCENT, GC_OPT_MAJOR_BYTES, .initial = 0, .max = 1000,
     .allowed = "auto, 1% to 1000%, or a size such as 64M"},
    {"tenure", &FORM_COUNT, GC_OPT_TENURE, .initial = 1, .min = 1, .max = 7, .allowed = "1 to 7"},
    ON_OR_OFF("early_free", GC_OPT_EARLY_FREE, 1),
    {"max_pause", &FORM_MICROSECONDS, GC_OPT_MAX_PAUSE_US, .initial = 1000, .min = 50, .max = INT64_MAX,
     .allowed = "a time from 50us upward, in us, ms, s or m"},
    {"cycle", &FORM_PERCENT, GC_OPT_CYCLE_PERCENT, .initial = 200, .max = 1000, .allowed = "0% to 1000%"},
    {"stepmul", &FORM_COUNT, GC_OPT_STEPMUL, .initial = 100, .min = 1, .max = 1000, .allowed = "1 to 1000"},
    {"stepsize", &FORM_COUNT, GC_OPT_STEPSIZE, .initial = 16, .max = 60, .allowed = "0 to 60"},
    {"soft_limit", &FORM_LIMIT, GC_OPT_SOFT_LIMIT, .initial = 0, .max = INT64_MAX, .allowed = ANY_LIMIT},
    {"hard_limit", &FORM_LIMIT, GC_OPT_HARD_LIMIT, .initial = 0, .max = INT64_MAX, .allowed = ANY_LIMIT},
    ON_OR_OFF("huge_pages", GC_OPT_HUGE_PAGES, 0),
    {"idle", &FORM_MILLISECONDS, GC_OPT_IDLE_MS, .initial = 10000, .max = INT64_MAX,
     .allowed = "off, or a time from 1ms upward, in us, ms, s or m"},
    ON_OR_OFF("shared", GC_OPT_SHARED, 0),
    ON_OR_OFF("background", GC_OPT_BACKGROUND, 0),
    {"finalizers", CHOICE("manual", "auto"), GC_OPT_AUTO_FINALIZERS, .initial = 1, .max = 1,
     .allowed = "manual or auto"},
    {"misuse", CHOICE("report", "abort"), GC_OPT_ABORT_ON_MISUSE, .initial = 0, .max = 1,
     .allowed = "report or abort"},
    ON_OR_OFF("labels", GC_OPT_LABELS, 0),
    {"sample", &FORM_SIZE, GC_OPT_SAMPLE, .initial = 0, .max = (int64_t)1 << 40,
     .allowed = "off, or a size up to 1T, such as 512K"},
    {"verify", &FORM_STRICTNESS, GC_OPT_VERIFY, .initial = 0, .max = VERIFY_SURPLUS,
     .allowed = "on, off, strict or surplus"},
    ON_OR_OFF("stress", GC_OPT_STRESS, 0),
    ON_OR_OFF("log", GC_OPT_LOG, 0),
    {"name", &FORM_NAME,
     .allowed = "up to 127 bytes of text, in quotes if it holds a space, comma, semicolon or ="},
};
enum { KEY_COUNT = sizeof option_keys / sizeof *option_keys };

static const option_key *key_named(span name) {
    for (const option_key *key = option_keys; key < option_keys + KEY_COUNT; key++) {
        if (span_is(name, key->name)) {
            return key;
        }
    }
    return NULL;
}

static const option_key *key_of_option(gc_option option) {
    for (const option_key *key = option_keys; key < option_keys + KEY_COUNT; key++) {
        if (key->form != &FORM_NAME &&
            (key->option == option || (key->form == &FORM_THRESHOLD && key->size_option == option))) {
            return key;
        }
    }
    return NULL;
}

enum { COMPARED_MAX = 24 }; /* only this many bytes of a misspelt key are compared */

/* A letter left out costs 1, an extra letter or a swap of neighbours 2, and a wrong letter 3. Leaving out is
 * cheapest so that a part of a key, such as "pause", finds that key. */
static size_t edit_distance(span typed, const char *key) {
    const size_t rows = min_size(span_length(typed), COMPARED_MAX);
    const size_t columns = strlen(key);
    assert(columns <= COMPARED_MAX);
    size_t cost[COMPARED_MAX + 1][COMPARED_MAX + 1];
    for (size_t row = 0; row <= rows; row++) {
        for (size_t column = 0; column <= columns; column++) {
            if (row == 0 || column == 0) {
                cost[row][column] = 2 * row + column;
                continue;
            }
            const int letter = ascii_fold(typed.start[row - 1]);
            size_t best = cost[row - 1][column - 1] + (letter == key[column - 1] ? 0 : 3);
            best = min_size(best, min_size(cost[row - 1][column] + 2, cost[row][column - 1] + 1));
            if (row > 1 && column > 1 && letter == key[column - 2] &&
                ascii_fold(typed.start[row - 2]) == key[column - 1]) {
                best = min_size(best, cost[row - 2][column - 2] + 2);
            }
            cost[row][column] = best;
        }
    }
    return cost[rows][columns];
}

/* Whether one is the other followed by '_' and more: "soft" for soft_limit, or "minor_percent" for minor. */
static bool shares_first_word(span typed, const char *key) {
    size_t same = 0;
    while (same < span_length(typed) && ascii_fold(typed.start[same]) == key[same] && key[same] != '\0') {
        same++;
    }
    return same == span_length(typed) ? key[same] == '_'
                                      : key[same] == '\0' && ascii_fold(typed.start[same]) == '_';
}

/* The key that `name` is most likely a misspelling of, or NULL if no key is close to it. */
static const option_key *key_nearest(span name) {
    const option_key *nearest = option_keys;
    for (const option_key *key = option_keys + 1; key < option_keys + KEY_COUNT; key++) {
        if (edit_distance(name, key->name) < edit_distance(name, nearest->name)) {
            nearest = key;
        }
    }
    /* A key is close if it is at most two wrong letters away. Short words must be closer than that. */
    const size_t tolerance = min_size(min_size(span_length(name), strlen(nearest->name)), 6);
    const bool is_close = edit_distance(name, nearest->name) <= tolerance;
    return is_close || shares_first_word(name, nearest->name) ? nearest : NULL;
}

/* Setting and printing the stored values. */

settings settings_default(void) {
    settings defaults = {0};
    for (const option_key *key = option_keys; key < option_keys + KEY_COUNT; key++) {
        if (key->form != &FORM_NAME) {
            assert((int)key->option < OPTION_COUNT);
            assert(key->min <= key->initial && key->initial <= key->max);
            defaults.value[key->option] = key->initial;
        }
    }
    return defaults;
}

bool settings_has(gc_option option) {
    return key_of_option(option) != NULL;
}

static void note_share(settings *target, gc_option option, memory_share share) {
    if (option == GC_OPT_SOFT_LIMIT || option == GC_OPT_HARD_LIMIT) {
        *(option == GC_OPT_SOFT_LIMIT ? &target->soft_share : &target->hard_share) = share;
    }
}

/* A limit of 0 would mean off. */
static void follow_share(int64_t *limit, memory_share share, uint64_t allowed) {
    __extension__ typedef unsigned __int128 product;
    if (share.whole) {
        const int64_t bytes = (int64_t)((product)share.bytes * allowed / share.whole);
        *limit = bytes > 0 ? bytes : 1;
    }
}

void settings_follow_machine(settings *target, uint64_t allowed) {
    follow_share(&target->value[GC_OPT_SOFT_LIMIT], target->soft_share, allowed);
    follow_share(&target->value[GC_OPT_HARD_LIMIT], target->hard_share, allowed);
}

bool settings_set(settings *target, gc_option option, int64_t value, refusal *why) {
    text_writer out = writer_open(why->text, sizeof why->text);
    const option_key *key = key_of_option(option);
    if (key == NULL) {
        writer_printf(&out, "unknown option number %d (value %" PRId64 "); allowed: the GC_OPT_ constants",
                      (int)option, value);
        return false;
    }
    const bool is_threshold_size = option != key->option;
    const int64_t max = is_threshold_size ? INT64_MAX : key->max;
    const char *unit = is_threshold_size ? "bytes" : key->form->unit;
    if (value < key->min || value > max) {
        writer_printf(&out, "option %s: %" PRId64 " " OUT_OF_RANGE "; allowed: %" PRId64, key->name, value,
                      key->min);
        writer_printf(&out, max == INT64_MAX ? " or more" : " to %" PRId64, max);
        if (unit != NULL) {
            writer_printf(&out, " %s", unit);
        }
        return false;
    }
    if (key->form == &FORM_THRESHOLD) { /* it holds a percent or a size, never both */
        target->value[key->option] = 0;
        target->value[key->size_option] = 0;
    }
    target->value[option] = value;
    note_share(target, option, (memory_share){0});
    return true;
}

/* Quotes a name that is empty or holds any byte outside `plain`, so that it is parsed back unchanged. */
static void write_name(text_writer *out, const char *name) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./";
    const char *quote = name[0] != '\0' && name[strspn(name, plain)] == '\0' ? "" : "\"";
    writer_printf(out, "%s", quote);
    for (; *name != '\0'; name++) {
        writer_printf(out, "%s%c", *name == '"' || *name == '\\' ? "\\" : "", *name);
    }
    writer_printf(out, "%s", quote);
}

size_t settings_format(const settings *source, char *text, size_t size) {
    text_writer out = writer_open(text, size);
    for (const option_key *key = option_keys; key < option_keys + KEY_COUNT; key++) {
        writer_printf(&out, "%s%s=", key == option_keys ? "" : ",", key->name);
        if (key->form == &FORM_NAME) {
            write_name(&out, source->name);
        } else if (key->form == &FORM_THRESHOLD && source->value[key->size_option] != 0) {
            assert(source->value[key->option] == 0);
            form_write(&FORM_SIZE, &out, source->value[key->size_option]);
        } else {
            form_write(key->form, &out, source->value[key->option]);
        }
    }
    return out.length;
}

/* The parser splits the text into keys and values, and says why an item is refused. */

static bool is_quote(char byte) {
    return byte == '"' || byte == '\'';
}

static bool take_separator(span *text) {
    return span_take_blank(text) || span_take(text, ",") || span_take(text, ";");
}

static void skip_separators(span *text) {
    while (take_separator(text)) {
    }
}

/* A comment runs from a # where a key would start to the end of the line. */
static void skip_to_key(span *text) {
    for (skip_separators(text); span_peek(*text) == '#'; skip_separators(text)) {
        while (!span_is_empty(*text) && *text->start != '\n' && *text->start != '\r') {
            text->start++;
        }
    }
}

static bool at_boundary(span text) {
    return span_is_empty(text) || take_separator(&text);
}

/* Takes text up to a separator or one of `stops`. */
static span take_word(span *text, const char *stops) {
    const char *start = text->start;
    while (!at_boundary(*text) && strchr(stops, *text->start) == NULL) {
        text->start++;
    }
    return (span){start, text->start};
}

/* Drops quotes around the whole text, which are left there when no shell has read it. */
static span without_outer_quotes(span text) {
    skip_separators(&text);
    const char quote = span_peek(text);
    if (!is_quote(quote)) {
        return text;
    }
    const char *last = memrchr(text.start, quote, span_length(text));
    span after = {last + 1, text.end};
    skip_separators(&after);
    return last > text.start && span_is_empty(after) ? (span){text.start + 1, last} : text;
}

typedef struct {
    span text;  /* without its quotes */
    char quote; /* 0 if it had none */
    complaint problem;
} written_value;

/* Inside quotes, a backslash protects that quote or another backslash. Elsewhere it is an ordinary byte. */
static bool at_escape(span text, char quote) {
    return quote != '\0' && span_take(&text, "\\") && (span_peek(text) == quote || span_peek(text) == '\\');
}

static written_value take_quoted_value(span *text) {
    written_value value = {.quote = *text->start++};
    value.text.start = text->start;
    while (!span_is_empty(*text) && *text->start != value.quote) {
        text->start += at_escape(*text, value.quote) ? 2 : 1;
    }
    value.text.end = text->start;
    if (span_is_empty(*text)) {
        value.problem = "has no closing quote";
        return value;
    }
    text->start++;
    if (!at_boundary(*text)) {
        value.problem = "has text after its closing quote";
    }
    return value;
}

/* Takes what belongs to a number although a separator comes first, as in "1,5G" and "64 KiB". This cannot
 * swallow the next key, because no key starts with a digit or is spelt like a unit. */
static void take_rest_of_number(span *text) {
    span ahead = *text;
    while (span_take(&ahead, ",") && ascii_is_digit(span_peek(ahead))) {
        take_word(&ahead, "");
        *text = ahead;
    }
    ahead = *text;
    span_skip_blanks(&ahead);
    const span unit = take_word(&ahead, "");
    if (span_is(unit, "%") || unit_bytes(unit) != 0 || unit_microseconds(unit) != 0) {
        *text = ahead;
    }
}

static written_value take_value(span *text) {
    span_skip_blanks(text);
    if (is_quote(span_peek(*text))) {
        return take_quoted_value(text);
    }
    written_value value = {.text = take_word(text, "")};
    quantity number;
    if (span_is_empty(value.text)) {
        value.problem = "is empty";
    } else if (memchr(value.text.start, '=', span_length(value.text)) != NULL) {
        value.problem = "holds an =, so a value or a separator is missing";
    } else if (quantity_read(value.text, &number) && span_is_empty(number.unit)) {
        take_rest_of_number(text);
        value.text.end = text->start;
    }
    return value;
}

static complaint apply_name(settings *target, written_value value) {
    _Static_assert(HEAP_NAME_MAX == 127, "the row for name in option_keys states this limit");
    memset(target->name, 0, sizeof target->name);
    for (size_t length = 0; !span_is_empty(value.text); length++) {
        if (length == HEAP_NAME_MAX) {
            return "is too long";
        }
        value.text.start += at_escape(value.text, value.quote) ? 1 : 0;
        target->name[length] = *value.text.start++;
    }
    return NULL;
}

static complaint apply_number(settings *target, const option_key *key, span text, int *system_error) {
    option_value value;
    const complaint problem = form_read(key->form, text, &value);
    if (problem != NULL) {
        *system_error = value.system_error;
        return problem;
    }
    const gc_option option = value.is_threshold_size ? key->size_option : key->option;
    refusal unused; /* it would give the stored number, and the user should see the text they wrote */
    if (!settings_set(target, option, value.number, &unused)) {
        return OUT_OF_RANGE;
    }
    note_share(target, option, (memory_share){value.share_of ? (uint64_t)value.number : 0, value.share_of});
    return NULL;
}

/* Repeats the user's text in a message: in quotes, shortened, and as one line of printable ASCII. */
static void echo(text_writer *out, span text) {
    enum { ECHO_MAX = 60 };
    writer_printf(out, "\"");
    const size_t limit = out->length + ECHO_MAX;
    for (; !span_is_empty(text) && out->length < limit; text.start++) {
        const unsigned char byte = (unsigned char)*text.start;
        writer_printf(out, byte >= ' ' && byte <= '~' ? "%c" : "\\x%02X", byte);
    }
    writer_printf(out, "%s\"", span_is_empty(text) ? "" : "...");
}

static void refuse_key(text_writer *out, span name, span value) {
    writer_printf(out, "unknown option ");
    echo(out, name);
    if (!span_is_empty(value)) {
        writer_printf(out, " with the value ");
        echo(out, value);
    }
    writer_printf(out, "; ");
    const option_key *const nearest = key_nearest(name);
    if (nearest != NULL) {
        writer_printf(out, "did you mean %s? ", nearest->name);
    }
    for (size_t i = 0; i < KEY_COUNT; i++) {
        writer_printf(out, "%s%s", i == 0 ? "allowed: " : ", ", option_keys[i].name);
    }
}

/* Takes one key=value, or key: value, from the front of the text. A refusal may leave `target` changed. */
static bool apply_item(settings *target, span *text, text_writer *out) {
    const span name = take_word(text, "=:");
    span_skip_blanks(text);
    const bool has_value = span_take(text, "=") || span_take(text, ":");
    const written_value value = has_value ? take_value(text) : (written_value){.text = span_of("")};

    const option_key *key = key_named(name);
    if (key == NULL) {
        refuse_key(out, name, value.text);
        return false;
    }
    if (!has_value) {
        writer_printf(out, "option %s: write %s=VALUE; allowed: %s", key->name, key->name, key->allowed);
        return false;
    }
    complaint problem = value.problem;
    int system_error = 0;
    if (problem == NULL) {
        problem = key->form == &FORM_NAME ? apply_name(target, value)
                                          : apply_number(target, key, value.text, &system_error);
    }
    if (problem != NULL) {
        writer_printf(out, "option %s: ", key->name);
        echo(out, value.text);
        if (system_error) {
            writer_printf(out, " %s: %s; try again, or give a size", problem, strerror(system_error));
        } else {
            writer_printf(out, " %s; allowed: %s", problem, key->allowed);
        }
    }
    return problem == NULL;
}

bool settings_parse(settings *target, const char *text, refusal *why) {
    KEEP_ERRNO;
    text_writer out = writer_open(why->text, sizeof why->text);
    settings changed = *target;
    bool accepted = true;
    span rest = without_outer_quotes(span_of(text == NULL ? "" : text));
    for (skip_to_key(&rest); accepted && !span_is_empty(rest); skip_to_key(&rest)) {
        accepted = apply_item(&changed, &rest, &out);
    }
    if (accepted) {
        *target = changed;
    }
    return accepted;
}
