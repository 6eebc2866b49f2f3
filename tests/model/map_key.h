/* The model knows the keys of a weak map by number. As bytes they vary in length and contain zeros, and key 0
 * is empty. */
#ifndef GENGC_MODEL_MAP_KEY_H
#define GENGC_MODEL_MAP_KEY_H

#include <stdint.h>
#include <string.h>

enum { MAP_KEY_MAX = 200, COMMON_MAP_KEY_BITS = 5 };

typedef struct {
    unsigned char bytes[MAP_KEY_MAX];
    size_t length;
} map_key;

static inline map_key map_key_from_number(uint32_t number) {
    map_key key = {.length = number % 7 == 0 ? MAP_KEY_MAX : sizeof number + number % 23};
    memcpy(key.bytes, &number, sizeof number);
    key.length = number == 0 ? 0 : key.length;
    return key;
}

static inline uint32_t map_key_number(const void *bytes, size_t length) {
    uint32_t number = 0;
    if (length >= sizeof number) {
        memcpy(&number, bytes, sizeof number);
    }
    return number;
}

#endif
