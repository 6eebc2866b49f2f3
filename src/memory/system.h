/* What the library asks of the kernel about memory. Nothing here changes errno. */
#ifndef GENGC_MEMORY_SYSTEM_H
#define GENGC_MEMORY_SYSTEM_H

#include "base/list.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An alignment that is whole pages on every supported kernel. */
#define SYSTEM_PAGE_ALIGNMENT ((size_t)1 << 16)

size_t system_page_size(void);

/* These return zeros that take no resident memory until they are used, or NULL. The second fails if anything
 * is at that address. */
void *system_map(size_t size, size_t alignment);
void *system_map_at(uintptr_t address, size_t size, bool is_writable);
void system_unmap(void *memory, size_t size);

/* The first needs Linux 5.7. It leaves zeros behind, and the kernel then counts the target as two mappings,
 * which cannot grow. */
typedef enum { ORIGIN_STAYS_MAPPED, ORIGIN_IS_UNMAPPED } move_origin;

/* These make a mapping larger without copying it, and change nothing if they fail. The second moves its pages
 * to `target`, a mapping of the new size, which it unmaps if it fails. */
bool system_extend(void *memory, size_t size, size_t new_size);
bool system_move(void *memory, size_t size, void *target, size_t new_size, move_origin origin);

/* These take whole pages. Discarded pages read as zeros. The kernel refuses to discard locked ones. */
bool system_discard(void *memory, size_t size);
void system_populate(void *memory, size_t size);
void system_use_huge_pages(void *memory, size_t size, bool wanted);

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

/* Where chunks and the other fixed parts of a heap come from: jemalloc, or in the library for plugins the
 * kernel. Any thread may call these, and they do not change errno. */

/* Zeros, or NULL without memory. `alignment` is a power of two. Whole pages take no resident memory until
 * they are used, and give back their address space when they are freed. */
void *source_alloc(size_t size, size_t alignment);
void source_free(void *memory, size_t size);
/* Has jemalloc set its handlers for fork now. Those that are set later prepare before it, and so may wait for
 * a thread that is allocating. */
void source_start(void);

/* Requests to Valgrind's Memcheck. Its interface is a sequence of instructions that changes nothing on a real
 * processor, so no header or library is needed. */

typedef enum {
    MEMCHECK_MAKE_NOACCESS = 'M' << 24 | 'C' << 16,
    MEMCHECK_MAKE_UNDEFINED,
    MEMCHECK_MAKE_DEFINED,
    MEMCHECK_GET_VBITS = MEMCHECK_MAKE_NOACCESS + 8
} memcheck_request;

/* Gives 0 unless the program runs under Memcheck. */
static inline uintptr_t memcheck_ask(memcheck_request request, const void *memory, uintptr_t second,
                                     uintptr_t third) {
    const volatile uintptr_t words[6] = {request, (uintptr_t)memory, second, third};
#if defined(__x86_64__)
    uintptr_t answer = 0;
    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
                     : "+d"(answer)
                     : "a"(words)
                     : "cc", "memory");
    return answer;
#elif defined(__aarch64__)
    register uintptr_t answer __asm__("x3") = 0;
    register const volatile uintptr_t *const arguments __asm__("x4") = words;
    __asm__ volatile("ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61;"
                     "orr x10, x10, x10"
                     : "+r"(answer)
                     : "r"(arguments)
                     : "cc", "memory");
    return answer;
#else
    (void)words;
    return 0;
#endif
}

/* Tells AddressSanitizer and Valgrind's Memcheck which bytes a program may touch. They are found at run time,
 * so the release library serves both. Without either, these calls do nothing. */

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

/* Cells of one cache line that lie outside a heap's chunks, and so can outlive the heap. They are cut from
 * slabs, and a slab goes back to its source when it is empty, except for one. */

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
