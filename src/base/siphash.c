#include "base/siphash.h"

#include <string.h>

/* Half of a round: the other half is the same with lanes 0 and 2 exchanged. */
static void mix(uint64_t lanes[4], unsigned first, unsigned second) {
    const uint64_t left = lanes[0] + lanes[1];
    const uint64_t right = lanes[2] + lanes[3];
    lanes[1] = (lanes[1] << first | lanes[1] >> (64 - first)) ^ left;
    lanes[3] = (lanes[3] << second | lanes[3] >> (64 - second)) ^ right;
    lanes[0] = right;
    lanes[2] = left << 32 | left >> 32;
}

static void sip_round(uint64_t lanes[4]) {
    mix(lanes, 13, 16);
    mix(lanes, 17, 21);
}

static void absorb(uint64_t lanes[4], uint64_t word) {
    lanes[3] ^= word;
    sip_round(lanes);
    lanes[0] ^= word;
}

uint64_t siphash(siphash_key key, const void *bytes, size_t length) {
    uint64_t lanes[4] = {key.low ^ 0x736f6d6570736575U, key.high ^ 0x646f72616e646f6dU,
                         key.low ^ 0x6c7967656e657261U, key.high ^ 0x7465646279746573U};
    const unsigned char *const input = bytes;
    size_t at = 0;
    for (uint64_t word = 0; length - at >= sizeof word; at += sizeof word) {
        memcpy(&word, input + at, sizeof word);
        absorb(lanes, word);
    }
    uint64_t tail = (uint64_t)length << 56;
    for (; at < length; at++) {
        tail |= (uint64_t)input[at] << (at % 8 * 8);
    }
    absorb(lanes, tail);
    lanes[2] ^= 0xff;
    for (int round = 0; round < 3; round++) {
        sip_round(lanes);
    }
    return lanes[0] ^ lanes[1] ^ lanes[2] ^ lanes[3];
}
