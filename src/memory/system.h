/* What the library asks of the kernel about memory. Nothing here changes errno. */
#ifndef GENGC_MEMORY_SYSTEM_H
#define GENGC_MEMORY_SYSTEM_H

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

#endif
