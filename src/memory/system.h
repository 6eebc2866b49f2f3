/* What the library asks about memory of those around it: the kernel, jemalloc and the memory checkers.
 * Nothing here changes errno. */
#ifndef GENGC_MEMORY_SYSTEM_H
#define GENGC_MEMORY_SYSTEM_H

#include "base/list.h"

#include <stdbool.h>
#include <stdint.h>

/* The page that the library counts in, whatever the size of the kernel's pages. */
enum { PAGE_BYTES = 4096 };

/* An alignment that is whole pages on every supported kernel. */
#define SYSTEM_PAGE_ALIGNMENT ((size_t)1 << 16)

size_t system_page_size(void);

/* A new mapping is zeros that take no resident memory until they are used, or NULL. system_map_at fails if
 * anything is at that address. */
void *system_map(size_t size, size_t alignment);
void *system_map_at(uintptr_t address, size_t size, bool is_writable);
void system_unmap(void *memory, size_t size);

/* ORIGIN_STAYS_MAPPED needs Linux 5.7. It leaves zeros behind, and the kernel then counts the target as two
 * mappings, which cannot grow. */
typedef enum { ORIGIN_STAYS_MAPPED, ORIGIN_IS_UNMAPPED } move_origin;

/* These make a mapping larger without copying it, and change nothing if they fail. system_move moves its
 * pages to `target`, a mapping of the new size, which it unmaps if it fails. */
bool system_extend(void *memory, size_t size, size_t new_size);
bool system_move(void *memory, size_t size, void *target, size_t new_size, move_origin origin);

/* These take whole pages. Discarded pages read as zeros. The kernel refuses to discard locked ones. */
bool system_discard(void *memory, size_t size);
void system_populate(void *memory, size_t size);
void system_use_huge_pages(void *memory, size_t size, bool wanted);
/* Zeroes whole pages of PAGE_BYTES that have been used before, without making any more of them resident. A
 * program that takes a large zeroed object and touches little of it thus pays only for what it touches. */
void system_clear(char *start, size_t size);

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

/* The source is where chunks and the other fixed parts of a heap come from: jemalloc, or in a build without
 * it the kernel. Any thread may call these. */

/* Zeros, or NULL without memory. `alignment` is a power of two. Whole pages take no resident memory until
 * they are used, and give back their address space when they are freed. */
void *source_alloc(size_t size, size_t alignment);
void source_free(void *memory, size_t size);
/* Has jemalloc set its handlers for fork now. Those that are set later prepare before it, and so may wait for
 * a thread that is allocating. */
void source_start(void);
/* No thread is inside jemalloc between these, so they are called around a fork. jemalloc's own handlers leave
 * out the lock under which its map of addresses grows. */
void source_lock(void);
void source_unlock(void);

/* Poisoning tells AddressSanitizer and Valgrind's Memcheck which bytes a program may touch. They are found at
 * run time, so the release library serves both. Without either, these calls do nothing. */

/* Comes before any other call. Any thread may repeat it. */
void poison_detect(void);
bool poison_is_watched(void);

void poison_forbid(const void *memory, size_t size);
void poison_allow(const void *memory, size_t size);
/* As poison_allow, but reading a byte before writing it is an error. */
void poison_allow_unset(const void *memory, size_t size);

/* Objects may point to memory from the program's malloc, so LeakSanitizer has to search them. */
void poison_add_leak_root(const void *memory, size_t size);
void poison_remove_leak_root(const void *memory, size_t size);

/* Slabs are cut into cells of one cache line, which lie outside a heap's chunks and so can outlive the heap.
 * A slab goes back to its source when it is empty, except for one. */

enum { SLAB_CELL_SIZE = 64 };

/* All zeros has no slabs. */
typedef struct {
    list with_room;
    list full;
    struct slab *empty; /* kept, so that a cell that comes and goes causes no system call */
    size_t bytes;       /* of all slabs */
} slab_state;

/* NULL without memory. */
void *slab_take(slab_state *slabs);
void slab_give(slab_state *slabs, void *cell);
/* Frees every slab, with any cells that are still in use. */
void slabs_free_all(slab_state *slabs);

#endif
