/* The only module that calls jemalloc, or asks the kernel about memory. Nothing here changes errno. */
#ifndef GENGC_MEMORY_SYSTEM_H
#define GENGC_MEMORY_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A jemalloc arena that returns freed pages to the kernel at once. Left to itself, jemalloc would return many
 * in some later call, and lengthen that pause. */
typedef struct {
    int flags;
} arena;

/* Heaps share a few arenas, which are handed out in turn. False without memory. */
bool system_pick_arena(arena *picked);

/* `size` is above 0 and `alignment` a power of two. Large zeroed memory takes no resident pages until it is
 * used. */
void *system_alloc(arena from, size_t size, size_t alignment, bool zeroed);
void system_free(arena from, void *memory);

/* These take whole pages. Discarded pages read as zeros. */
bool system_discard(void *memory, size_t size);
void system_populate(void *memory, size_t size);
void system_avoid_huge_pages(void *memory, size_t size);

/* An alignment that is whole pages on every supported kernel. */
#define SYSTEM_PAGE_ALIGNMENT ((size_t)1 << 16)

#ifdef GENGC_TESTING
/* Fails the nth internal allocation of this thread from now, and all later ones if asked; 0 turns it off. */
void system_fail_nth(uint64_t n, bool keep_failing);
uint64_t system_failures(void);
bool system_injects_failure(void);
#else
static inline bool system_injects_failure(void) {
    return false;
}
#endif

#endif
