/* Implements settings_parse: splits the text into keys and values, and says why an item is refused. */
#include "base/compiler.h"
#include "options/keys.h"
#include "options/settings.h"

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
    _Static_assert(HEAP_NAME_MAX == 127, "the row for name in keys.c states this limit");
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
    return settings_set(target, option, value.number, &unused) ? NULL : OUT_OF_RANGE;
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
