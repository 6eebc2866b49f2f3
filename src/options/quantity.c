#include "options/quantity.h"

__extension__ typedef unsigned __int128 uint128;

#define DENOMINATOR_MAX UINT64_C(1000000000000000000)

static uint64_t take_digit(span *text) {
    return (uint64_t)(*text->start++ - '0');
}

bool quantity_read(span text, quantity *out) {
    *out = (quantity){.denominator = 1};
    bool has_digits = false;
    span_take(&text, "+");
    for (; ascii_is_digit(span_peek(text)); has_digits = true) {
        const uint128 whole = (uint128)out->whole * 10 + take_digit(&text);
        out->whole = whole > UINT64_MAX ? UINT64_MAX : (uint64_t)whole;
    }
    if (span_take(&text, ".")) {
        for (; ascii_is_digit(span_peek(text)); has_digits = true) {
            const uint64_t digit = take_digit(&text);
            if (out->denominator < DENOMINATOR_MAX) {
                out->numerator = out->numerator * 10 + digit;
                out->denominator *= 10;
            } else if (digit != 0) {
                out->numerator |= 1; /* too far down to count, but the number is neither whole nor zero */
            }
        }
    }
    span_skip_blanks(&text);
    out->unit = text;
    return has_digits;
}

bool quantity_is_zero(quantity number) {
    return number.whole == 0 && number.numerator == 0;
}

scaling quantity_scale(quantity number, uint64_t multiplier, uint64_t divisor, int64_t *out) {
    const uint128 fraction = (uint128)number.numerator * multiplier;
    const uint128 product = (uint128)number.whole * multiplier + fraction / number.denominator;
    if (number.whole == UINT64_MAX || product / divisor > INT64_MAX) {
        return SCALED_TOO_LARGE;
    }
    *out = (int64_t)(product / divisor);
    return fraction % number.denominator == 0 && product % divisor == 0 ? SCALED_EXACT : SCALED_ROUNDED_DOWN;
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
