#include "pattern.h"

#include <string.h>

static uint64_t pattern_of(const object *owner) {
    return (owner->serial * 0x9e3779b97f4a7c15U) | 0x8080808080808080U;
}

static size_t smaller(size_t left, size_t right) {
    return left < right ? left : right;
}

void pattern_fill(const object *owner) {
    const uint64_t pattern = pattern_of(owner);
    char *const bytes = owner->address;
    memcpy(bytes, &pattern, smaller(sizeof pattern, owner->usable));
    for (size_t filled = sizeof pattern; filled < owner->usable; filled *= 2) {
        memcpy(bytes + filled, bytes, smaller(filled, owner->usable - filled));
    }
}

static bool repeats(uint64_t pattern, const char *bytes, size_t length) {
    const size_t head = smaller(sizeof pattern, length);
    return memcmp(bytes, &pattern, head) == 0 && memcmp(bytes + head, bytes, length - head) == 0;
}

bool pattern_matches(const object *owner, const void *address, size_t length) {
    return repeats(pattern_of(owner), address, length);
}

bool pattern_is_zero(const void *address, size_t length) {
    return repeats(0, address, length);
}
