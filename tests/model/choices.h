/* The source of every decision in a random test: a seed, or a fuzzer's bytes. */
#ifndef GENGC_MODEL_CHOICES_H
#define GENGC_MODEL_CHOICES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    bool seeded;
    uint64_t state;
    const uint8_t *bytes;
    size_t bytes_left;
} choices;

choices choices_from_seed(uint64_t seed);
/* Once the bytes are used up, every choice is 0. */
choices choices_from_bytes(const uint8_t *bytes, size_t length);
bool choices_used_up(const choices *source);

/* A number from 0 to limit - 1. */
size_t choose_below(choices *source, size_t limit);
/* True about once in `odds` times, and never if odds is 0. */
bool choose_one_in(choices *source, size_t odds);
/* A number below 2^bits, of which each bit length is as likely as any other. */
size_t choose_magnitude(choices *source, size_t bits);

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CHOOSE_FROM(source, array) ((array)[choose_below(source, COUNT_OF(array))])

#endif
