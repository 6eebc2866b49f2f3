/* A decimal number with a unit, such as 1.5G, 20 % or 250us. It is read with integers, because strtod rounds
 * and depends on the locale. */
#ifndef GENGC_OPTIONS_QUANTITY_H
#define GENGC_OPTIONS_QUANTITY_H

#include "options/span.h"

#include <stdint.h>

/* whole + numerator / denominator, followed by `unit`. */
typedef struct {
    uint64_t whole; /* UINT64_MAX stands for any number that is too large */
    uint64_t numerator;
    uint64_t denominator;
    span unit;
} quantity;

/* Returns false if the text does not start with a number. All the text after the number is the unit. */
bool quantity_read(span text, quantity *out);

/* How many bytes or microseconds a unit stands for, or 0 if it is not a unit of that kind. */
uint64_t unit_bytes(span unit);
uint64_t unit_microseconds(span unit);

#endif
