/* A set of the pages of one chunk, as a bit for each. */
#ifndef GENGC_MEMORY_PAGE_SET_H
#define GENGC_MEMORY_PAGE_SET_H

#include "memory/cell.h"

#include <stdbool.h>

enum { PAGE_SET_WORDS = CHUNK_PAGES / 64 };

typedef struct {
    uint64_t words[PAGE_SET_WORDS];
} page_set;

/* The pages from `first` up to, but not including, `end`. */
typedef struct {
    size_t first;
    size_t end;
} page_range;

static inline size_t range_pages(page_range range) {
    return range.end - range.first;
}

/* The first page from `from` on that is, or is not, in the set. CHUNK_PAGES if there is none. */
ALWAYS_INLINE size_t page_set_next(const page_set *set, size_t from, bool is_member) {
    const uint64_t flip = is_member ? 0 : UINT64_MAX;
    uint64_t wanted = UINT64_MAX << (from % 64);
    for (size_t word = from / 64; word < PAGE_SET_WORDS; word++, wanted = UINT64_MAX) {
        const uint64_t bits = (set->words[word] ^ flip) & wanted;
        if (bits) {
            return word * 64 + lowest_bit(bits);
        }
    }
    return CHUNK_PAGES;
}

/* One past the last page below `before` that is, or is not, in the set. 0 if there is none. */
ALWAYS_INLINE size_t page_set_previous(const page_set *set, size_t before, bool is_member) {
    const uint64_t flip = is_member ? 0 : UINT64_MAX;
    uint64_t wanted = UINT64_MAX >> (-before % 64);
    for (size_t word = (before + 63) / 64; word-- > 0; wanted = UINT64_MAX) {
        const uint64_t bits = (set->words[word] ^ flip) & wanted;
        if (bits) {
            return word * 64 + highest_bit(bits) + 1;
        }
    }
    return 0;
}

/* The first members in a row from `from` on. It is empty if there are none. */
ALWAYS_INLINE page_range page_set_next_range(const page_set *set, size_t from) {
    const size_t first = page_set_next(set, from, true);
    return (page_range){first, page_set_next(set, first, false)};
}

/* The range is not empty. */
ALWAYS_INLINE void page_set_assign(page_set *set, page_range range, bool is_member) {
    const size_t last = (range.end - 1) / 64;
    uint64_t bits = UINT64_MAX << (range.first % 64);
    for (size_t word = range.first / 64; word <= last; word++, bits = UINT64_MAX) {
        bits &= word == last ? UINT64_MAX >> (-range.end % 64) : UINT64_MAX;
        set->words[word] = is_member ? set->words[word] | bits : set->words[word] & ~bits;
    }
}

/* A bit for each block that has a page in the range, which is not empty. */
ALWAYS_INLINE uint64_t blocks_touching(page_range range) {
    return UINT64_MAX << (range.first / BLOCK_PAGES) & UINT64_MAX >> (63 - (range.end - 1) / BLOCK_PAGES);
}

/* A bit for each block that has all its pages in the range. */
ALWAYS_INLINE uint64_t blocks_within(page_range range) {
    const page_range whole = {round_up(range.first, BLOCK_PAGES), round_down(range.end, BLOCK_PAGES)};
    return whole.first < whole.end ? blocks_touching(whole) : 0;
}

#endif
