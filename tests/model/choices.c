#include "choices.h"

choices choices_from_seed(uint64_t seed) {
    return (choices){.seeded = true, .state = seed};
}

choices choices_from_bytes(const uint8_t *bytes, size_t length) {
    return (choices){.bytes = bytes, .bytes_left = length};
}

bool choices_used_up(const choices *source) {
    return !source->seeded && source->bytes_left == 0;
}

/* SplitMix64: neighbouring seeds give unrelated sequences, and the same ones on every platform. */
static uint64_t next_random(choices *source) {
    uint64_t bits = source->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
}

size_t choose_below(choices *source, size_t limit) {
    if (limit <= 1) {
        return 0;
    }
    if (source->seeded) {
        return (size_t)(next_random(source) % limit);
    }
    size_t number = 0;
    for (size_t span = limit - 1; span > 0 && source->bytes_left > 0; span >>= 8U) {
        number = number << 8U | *source->bytes++;
        source->bytes_left--;
    }
    return number % limit;
}

bool choose_one_in(choices *source, size_t odds) {
    return odds > 0 && choose_below(source, odds) == odds - 1;
}

size_t choose_magnitude(choices *source, size_t bits) {
    const size_t least = ((size_t)1 << choose_below(source, bits + 1)) / 2;
    return least + choose_below(source, least);
}
