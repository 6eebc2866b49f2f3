#include "store/hash.h"

#include <endian.h>
#include <string.h>
#include <sys/random.h>

static uint64_t secret[2];

bool hash_seed(void) {
    return getentropy(secret, sizeof secret) == 0;
}

static inline uint64_t rotate(uint64_t word, unsigned bits) {
    return word << bits | word >> (64 - bits);
}

static inline void half_round(uint64_t *a, uint64_t *b, uint64_t *c, uint64_t *d, unsigned b_bits,
                              unsigned d_bits) {
    *a += *b;
    *c += *d;
    *b = rotate(*b, b_bits) ^ *a;
    *d = rotate(*d, d_bits) ^ *c;
    *a = rotate(*a, 32);
}

static inline void absorb(uint64_t state[4], uint64_t word) {
    state[3] ^= word;
    half_round(&state[0], &state[1], &state[2], &state[3], 13, 16);
    half_round(&state[2], &state[1], &state[0], &state[3], 17, 21);
    state[0] ^= word;
}

static inline uint64_t load(const char *bytes, size_t count) {
    uint64_t word = 0;
    memcpy(&word, bytes, count);
    return le64toh(word);
}

uint64_t hash_of(slice text) {
    uint64_t state[4] = {secret[0] ^ 0x736f6d6570736575, secret[1] ^ 0x646f72616e646f6d,
                         secret[0] ^ 0x6c7967656e657261, secret[1] ^ 0x7465646279746573};
    size_t done = 0;
    for (; text.length - done >= 8; done += 8) {
        absorb(state, load(text.bytes + done, 8));
    }
    absorb(state, load(text.bytes + done, text.length - done) | (uint64_t)text.length << 56);
    state[2] ^= 0xff;
    for (int round = 0; round < 3; round++) {
        absorb(state, 0);
    }
    return state[0] ^ state[1] ^ state[2] ^ state[3];
}
