/* A decimal number with a unit, such as 1.5G, 20 % or 250us. Integer arithmetic only. */
#ifndef GENGC_OPTIONS_QUANTITY_H
#define GENGC_OPTIONS_QUANTITY_H

#include "options/span.h"

#include <stdint.h>

/* whole + numerator / denominator, followed by `unit`. */
typedef struct {
    uint64_t whole; /* stops at UINT64_MAX */
    uint64_t numerator;
    uint64_t denominator;
    span unit;
} quantity;

typedef enum { SCALED_EXACT, SCALED_ROUNDED_DOWN, SCALED_TOO_LARGE } scaling;

/* False if the text does not start with a number. */
bool quantity_read(span text, quantity *out);
bool quantity_is_zero(quantity number);
/* number * multiplier / divisor. */
scaling quantity_scale(quantity number, uint64_t multiplier, uint64_t divisor, int64_t *out);

/* The size of a unit, or 0 if it is not of that kind. */
uint64_t unit_bytes(span unit);
uint64_t unit_microseconds(span unit);

#endif
