/* Repeatable random numbers, and the payloads and checksums made from them. */
#ifndef BENCH_DATA_H
#define BENCH_DATA_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A 64-bit linear congruential generator, of which only the high half is used. Zero is a good seed. */
typedef struct {
    uint64_t state;
} dice;

static inline uint32_t dice_below(dice *random, size_t bound) {
    random->state = random->state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(((random->state >> 32) * bound) >> 32);
}

/* Both ends are included. */
static inline uint32_t dice_between(dice *random, uint32_t least, uint32_t most) {
    return least + dice_below(random, most - least + 1);
}

static inline uint64_t checksum_add(uint64_t checksum, uint64_t value) {
    return checksum * 31 + value;
}

/* Writes every byte. Repeated letters never look like a pointer to a conservative collector. */
static inline char *text_fill(char *text, size_t length, uint64_t seed) {
    return (char *)memset(text, 'a' + (int)(seed % 16), length);
}

static inline uint64_t text_digest(const char *text, size_t length) {
    return length + (uint64_t)text[0] + (uint64_t)text[length - 1];
}

#endif
