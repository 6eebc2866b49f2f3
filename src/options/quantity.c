#include "options/quantity.h"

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
