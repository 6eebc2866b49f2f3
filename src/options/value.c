#include "options/value.h"

#include "options/machine_memory.h"
#include "options/quantity.h"

static const char TRUE_WORDS[] = "on|true|yes|1";
static const char FALSE_WORDS[] = "off|false|no|0";
static const char OUT_OF_RANGE[] = "is out of range";
static const char NOT_ALLOWED[] = "is not understood";

static complaint read_word(span text, const char *for_zero, const char *for_one, int64_t *out) {
    *out = span_is(text, for_one);
    return *out != 0 || span_is(text, for_zero) ? NULL : NOT_ALLOWED;
}

static complaint read_whole(quantity number, uint64_t multiplier, uint64_t divisor, complaint if_fraction,
                            int64_t *out) {
    const scaling result = quantity_scale(number, multiplier, divisor, out);
    if (result == SCALED_ROUNDED_DOWN) {
        return if_fraction;
    }
    return result == SCALED_EXACT ? NULL : OUT_OF_RANGE;
}

static complaint read_count(quantity number, const char *units, int64_t *out) {
    return span_is(number.unit, units) ? read_whole(number, 1, 1, "is not a whole number", out) : NOT_ALLOWED;
}

/* Rounds down to a byte, but never to 0, which would switch a limit off. */
static complaint read_bytes(quantity number, uint64_t multiplier, uint64_t divisor, int64_t *out) {
    return quantity_scale(number, multiplier, divisor, out) == SCALED_TOO_LARGE || *out == 0 ? OUT_OF_RANGE
                                                                                             : NULL;
}

static complaint read_size(quantity number, int64_t *out) {
    const uint64_t unit = span_is_empty(number.unit) ? 1 : unit_bytes(number.unit);
    if (unit == 0) {
        return "has an unknown unit";
    }
    if (unit == 1 && number.numerator != 0) {
        return "is not a whole number of bytes";
    }
    return read_bytes(number, unit, 1, out);
}

static complaint read_limit(quantity number, int64_t *out) {
    if (!span_is(number.unit, "%")) {
        return quantity_is_zero(number) && unit_bytes(number.unit) != 0 ? NULL : read_size(number, out);
    }
    if (number.whole > 100 || (number.whole == 100 && number.numerator != 0)) {
        return OUT_OF_RANGE;
    }
    return read_bytes(number, machine_memory(""), 100, out);
}

static complaint read_time(quantity number, uint64_t tick_us, int64_t *out) {
    const uint64_t unit = unit_microseconds(number.unit);
    if (unit == 0) {
        return span_is_empty(number.unit) ? "is ambiguous without a unit" : "has an unknown unit";
    }
    return read_whole(number, unit, tick_us,
                      tick_us == 1 ? "is not a whole number of microseconds"
                                   : "is not a whole number of milliseconds",
                      out);
}

static complaint read_threshold(const option_key *key, quantity number, gc_option *option, int64_t *out) {
    if (span_is_empty(number.unit)) {
        return "is ambiguous: add % or a unit such as B, K or M";
    }
    if (quantity_is_zero(number)) {
        return OUT_OF_RANGE;
    }
    if (span_is(number.unit, "%")) {
        return read_count(number, "%", out);
    }
    *option = key->bytes_option;
    return read_size(number, out);
}

static complaint read_number(const option_key *key, span text, gc_option *option, int64_t *out) {
    quantity number;
    if (!quantity_read(text, &number)) {
        return span_peek(text) == '-' ? OUT_OF_RANGE : NOT_ALLOWED;
    }
    if (span_peek(number.unit) == ',') {
        return "is ambiguous: write a decimal point, and no comma between thousands";
    }
    switch (key->form) {
    case FORM_THRESHOLD:
        return read_threshold(key, number, option, out);
    case FORM_LIMIT:
        return read_limit(number, out);
    case FORM_MICROSECONDS:
        return read_time(number, 1, out);
    case FORM_MILLISECONDS:
        return read_time(number, 1000, out);
    default:
        return read_count(number, key->form == FORM_PERCENT ? "|%" : "", out);
    }
}

static bool is_word_for_zero(const option_key *key, span text) {
    if (key->form == FORM_THRESHOLD) {
        return key->min == 0 && span_is(text, "auto");
    }
    return (key->form == FORM_LIMIT || key->form == FORM_MILLISECONDS) && span_is(text, FALSE_WORDS);
}

complaint value_apply(settings *target, const option_key *key, span text) {
    gc_option option = key->option;
    int64_t value = 0;
    complaint problem = NULL;
    if (key->form == FORM_SWITCH) {
        problem = read_word(text, FALSE_WORDS, TRUE_WORDS, &value);
    } else if (key->form == FORM_CHOICE) {
        problem = read_word(text, key->words[0], key->words[1], &value);
    } else if (!is_word_for_zero(key, text)) {
        problem = read_number(key, text, &option, &value);
    }
    refusal unused;
    if (problem == NULL && !settings_set(target, option, value, &unused)) {
        return OUT_OF_RANGE;
    }
    return problem;
}
