/* SipHash-1-3 (Aumasson and Bernstein): a keyed hash for keys that a client may choose. */
#ifndef GENGC_BASE_SIPHASH_H
#define GENGC_BASE_SIPHASH_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t low;
    uint64_t high;
} siphash_key;

uint64_t siphash(siphash_key key, const void *bytes, size_t length);

#endif
