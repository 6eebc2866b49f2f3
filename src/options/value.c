#include "options/value.h"

#include "options/machine.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>

/* Quantities. */

/* A fraction keeps 18 digits, so that its numerator and denominator fit in 64 bits. */
#define DENOMINATOR_MAX UINT64_C(1000000000000000000)

static uint64_t take_digit(span *text) {
    return (uint64_t)(*text->start++ - '0');
}

bool quantity_read(span text, quantity *out) {
    *out = (quantity){.denominator = 1};
    bool has_digits = false;
    span_take(&text, "+");
    for (; ascii_is_digit(span_peek(text)); has_digits = true) {
        const uint64_t digit = take_digit(&text);
        out->whole = out->whole > (UINT64_MAX - digit) / 10 ? UINT64_MAX : out->whole * 10 + digit;
    }
    if (span_take(&text, ".")) {
        for (; ascii_is_digit(span_peek(text)); has_digits = true) {
            const uint64_t digit = take_digit(&text);
            if (out->denominator < DENOMINATOR_MAX) {
                out->numerator = out->numerator * 10 + digit;
                out->denominator *= 10;
            } else if (digit != 0) {
                out->numerator |= 1; /* the digit is dropped, but the fraction must not read as zero */
            }
        }
    }
    span_skip_blanks(&text);
    out->unit = text;
    return has_digits;
}

uint64_t unit_bytes(span unit) {
    static const char *const powers[] = {"b|byte|bytes", "k|ki|kb|kib", "m|mi|mb|mib", "g|gi|gb|gib",
                                         "t|ti|tb|tib",  "p|pi|pb|pib", "e|ei|eb|eib"};
    for (size_t power = 0; power < sizeof powers / sizeof *powers; power++) {
        if (span_is(unit, powers[power])) {
            return UINT64_C(1) << (10 * power);
        }
    }
    return 0;
}

uint64_t unit_microseconds(span unit) {
    static const struct {
        const char *words;
        uint64_t microseconds;
    } units[] = {
        {"us|usec|\xC2\xB5s|\xCE\xBCs", 1}, /* the micro sign and the Greek mu */
        {"ms|msec", 1000},
        {"s|sec|second|seconds", 1000000},
        {"m|min|minute|minutes", 60000000},
        {"h|hour|hours", 3600000000},
    };
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        if (span_is(unit, units[i].words)) {
            return units[i].microseconds;
        }
    }
    return 0;
}

/* Forms. */

__extension__ typedef unsigned __int128 uint128;

static const char OFF_WORDS[] = "off|false|no|0";
static const char ON_WORDS[] = "on|true|yes|1";
static const char NOT_UNDERSTOOD[] = "is not understood";
static const char UNKNOWN_UNIT[] = "has an unknown unit";

static bool is_zero(quantity number) {
    return number.whole == 0 && number.numerator == 0;
}

/* Stores number * multiplier / divisor, rounded down. Returns `if_rounded` when that loses a fraction. */
static complaint scale(quantity number, uint64_t multiplier, uint64_t divisor, complaint if_rounded,
                       option_value *out) {
    const uint128 fraction = (uint128)number.numerator * multiplier;
    const uint128 product = (uint128)number.whole * multiplier + fraction / number.denominator;
    if (number.whole == UINT64_MAX || product / divisor > INT64_MAX) {
        return OUT_OF_RANGE;
    }
    out->number = (int64_t)(product / divisor);
    return fraction % number.denominator == 0 && product % divisor == 0 ? NULL : if_rounded;
}

/* Rounds down to a whole byte. A result of 0 is refused, because it would mean off or auto. */
static complaint scale_to_bytes(quantity number, uint64_t multiplier, uint64_t divisor, option_value *out) {
    return scale(number, multiplier, divisor, NULL, out) != NULL || out->number == 0 ? OUT_OF_RANGE : NULL;
}

static complaint read_count(quantity number, option_value *out) {
    return span_is_empty(number.unit) ? scale(number, 1, 1, "is not a whole number", out) : NOT_UNDERSTOOD;
}

static complaint read_percent(quantity number, option_value *out) {
    span_take(&number.unit, "%");
    return read_count(number, out);
}

static complaint read_size(quantity number, option_value *out) {
    const uint64_t unit = span_is_empty(number.unit) ? 1 : unit_bytes(number.unit);
    if (unit == 0) {
        return UNKNOWN_UNIT;
    }
    if (unit == 1 && number.numerator != 0) {
        return "is not a whole number of bytes";
    }
    return scale_to_bytes(number, unit, 1, out);
}

static complaint read_threshold(quantity number, option_value *out) {
    if (span_is_empty(number.unit)) {
        return "is ambiguous: add % or a unit such as B, K or M";
    }
    if (is_zero(number)) {
        return OUT_OF_RANGE;
    }
    out->is_threshold_size = !span_is(number.unit, "%");
    return out->is_threshold_size ? read_size(number, out) : read_percent(number, out);
}

static complaint read_size_or_off(quantity number, option_value *out) {
    if (is_zero(number) && unit_bytes(number.unit) != 0) {
        out->number = 0; /* a size such as 0M means off */
        return NULL;
    }
    return read_size(number, out);
}

static complaint read_share_of_memory(quantity percent, option_value *out) {
    if (percent.whole > 100 || (percent.whole == 100 && percent.numerator != 0)) {
        return OUT_OF_RANGE;
    }
    machine_reader reader = {.root = ""};
    machine_size machine;
    if (!machine_memory(&reader, &machine)) {
        out->system_error = errno;
        return "is a share of RAM or of the cgroup's limit, which could not be read";
    }
    out->share_of = machine.allowed;
    return scale_to_bytes(percent, machine.allowed, 100, out);
}

static complaint read_limit(quantity number, option_value *out) {
    return span_is(number.unit, "%") ? read_share_of_memory(number, out) : read_size_or_off(number, out);
}

/* The result counts ticks of `tick_us` microseconds. */
static complaint read_time(quantity number, uint64_t tick_us, complaint if_rounded, option_value *out) {
    if (span_is_empty(number.unit)) {
        return "is ambiguous without a unit";
    }
    const uint64_t unit = unit_microseconds(number.unit);
    return unit == 0 ? UNKNOWN_UNIT : scale(number, unit, tick_us, if_rounded, out);
}

static complaint read_microseconds(quantity number, option_value *out) {
    return read_time(number, 1, "is not a whole number of microseconds", out);
}

static complaint read_milliseconds(quantity number, option_value *out) {
    return read_time(number, 1000, "is not a whole number of milliseconds", out);
}

const value_form FORM_SWITCH = {.words = {OFF_WORDS, ON_WORDS}};
const value_form FORM_STRICTNESS = {.words = {OFF_WORDS, ON_WORDS, "strict|2", "surplus|3"}};
const value_form FORM_COUNT = {.read = read_count, .suffixes = {""}};
const value_form FORM_PERCENT = {.read = read_percent, .unit = "percent", .suffixes = {"%"}};
const value_form FORM_THRESHOLD = {{"auto"}, read_threshold, "percent", .suffixes = {"%"}};
const value_form FORM_SIZE = {{OFF_WORDS}, read_size_or_off, "bytes", {"B", "K", "M", "G", "T"}, 1024};
const value_form FORM_LIMIT = {{OFF_WORDS}, read_limit, "bytes", {"B", "K", "M", "G", "T"}, 1024};
const value_form FORM_MICROSECONDS = {{NULL}, read_microseconds, "microseconds", {"us", "ms", "s"}, 1000};
const value_form FORM_MILLISECONDS = {{OFF_WORDS}, read_milliseconds, "milliseconds", {"ms", "s"}, 1000};
const value_form FORM_NAME = {0};

complaint form_read(const value_form *form, span text, option_value *out) {
    *out = (option_value){0};
    for (int meaning = 0; meaning < FORM_WORDS; meaning++) {
        if (form->words[meaning] != NULL && span_is(text, form->words[meaning])) {
            out->number = meaning;
            return NULL;
        }
    }
    if (form->read == NULL) {
        return NOT_UNDERSTOOD;
    }
    quantity number;
    if (!quantity_read(text, &number)) {
        return span_peek(text) == '-' ? OUT_OF_RANGE : NOT_UNDERSTOOD;
    }
    if (span_peek(number.unit) == ',') {
        return "is ambiguous: write a decimal point, and no comma between thousands";
    }
    return form->read(number, out);
}

/* Writes the word for the number if there is one, and otherwise uses the largest unit that keeps it whole. */
void form_write(const value_form *form, text_writer *out, int64_t number) {
    const char *words = number >= 0 && number < FORM_WORDS ? form->words[number] : NULL;
    if (words != NULL) {
        writer_printf(out, "%.*s", (int)strcspn(words, "|"), words);
        return;
    }
    const char *const *suffix = form->suffixes;
    assert(*suffix != NULL); /* a form that has only words holds nothing else */
    for (; suffix[1] != NULL && number % form->step == 0; suffix++) {
        number /= form->step;
    }
    writer_printf(out, "%" PRId64 "%s", number, *suffix);
}
