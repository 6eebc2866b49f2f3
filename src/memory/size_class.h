/* The sizes that cells come in. A cell has one granule of header and then a payload. Payloads step by a
 * granule up to 512 bytes, and from there by a quarter of each power of two. Past the
 * last of them, whole pages fit as closely. */
#ifndef GENGC_MEMORY_SIZE_CLASS_H
#define GENGC_MEMORY_SIZE_CLASS_H

#include "memory/cell.h"

/* Classes are numbered from 1, and 0 means none. */
typedef unsigned size_class;

enum { CLASS_COUNT = 50, SMALL_PAYLOAD_MAX = 10240, CELL_SIZE_MAX = SMALL_PAYLOAD_MAX + GRANULE_SIZE };

/* The bytes of a cell, header included. */
extern HIDDEN const uint32_t class_size[CLASS_COUNT];
/* 2^32 divided by the granules of a cell, rounded up. Multiplying by it takes the place of a division. */
extern HIDDEN const uint32_t class_inverse[CLASS_COUNT];

/* The smallest class with room for `size` bytes, which is at most SMALL_PAYLOAD_MAX. */
static inline size_class class_of_payload(size_t size) {
    if (size <= 512) {
        return (size_class)max_size((size + GRANULE_SIZE - 1) / GRANULE_SIZE, 1);
    }
    const unsigned power = highest_bit(size - 1);
    const size_t quarter = ((size - 1) >> (power - 2)) % 4;
    return (size_class)(512 / GRANULE_SIZE + (power - 9) * 4 + quarter + 1);
}

/* Raw memory has no header, so it has the whole cell. `size` is at most CELL_SIZE_MAX. */
static inline size_class class_of_raw(size_t size) {
    return class_of_payload(excess(size, GRANULE_SIZE));
}

/* The number of a cell within its block, counting from 0. */
ALWAYS_INLINE size_t cell_index(cell_id id, size_class class_index) {
    return (size_t)((uint64_t)(id.bits % BLOCK_GRANULES) * class_inverse[class_index] >> 32);
}

#endif
