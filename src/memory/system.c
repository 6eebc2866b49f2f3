#include "memory/system.h"

#include "base/clock.h"
#include "base/compiler.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

size_t system_page_size(void) {
    return (size_t)getpagesize();
}

/* With MAP_NORESERVE, a sparse object may be larger than the machine's memory. */
static char *map_near(uintptr_t address, size_t size, int protection) {
    if (system_injects_failure()) {
        return NULL;
    }
    KEEP_ERRNO;
    char *const memory =
        mmap((void *)address, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void system_unmap(void *memory, size_t size) {
    KEEP_ERRNO;
    if (size > 0) {
        munmap(memory, size);
    }
}

/* The kernel hands addresses out from the top down. Keeping the highest place that fits therefore leaves no
 * gap to the mapping before, and the kernel counts the two as one. */
void *system_map(size_t size, size_t alignment) {
    size = round_up(size, system_page_size());
    const size_t slack = excess(alignment, system_page_size());
    char *const start = map_near(0, size + slack, PROT_READ | PROT_WRITE);
    if (!start) {
        return NULL;
    }
    const size_t before = round_down((uintptr_t)start + slack, alignment) - (uintptr_t)start;
    system_unmap(start, before);
    system_unmap(start + before + size, slack - before);
    return start + before;
}

void *system_map_at(uintptr_t address, size_t size, bool is_writable) {
    char *const memory = map_near(address, size, is_writable ? PROT_READ | PROT_WRITE : PROT_READ);
    if (memory && (uintptr_t)memory != address) {
        system_unmap(memory, size);
        return NULL;
    }
    return memory;
}

bool system_extend(void *memory, size_t size, size_t new_size) {
    KEEP_ERRNO;
    return !system_injects_failure() && mremap(memory, size, new_size, 0) != MAP_FAILED;
}

/* Whether the word can be read and has that value. The kernel does the reading, so no address can fault. */
static bool word_is_at(const uint32_t *place, uint32_t value) {
    return syscall(SYS_futex, place, FUTEX_CMP_REQUEUE_PRIVATE, 0, NULL, place, value) >= 0;
}

/* The kernel unmaps `target`, and then moves the pages there and adds the rest, all as one mapping. It may
 * fail before or after the first step, and by then another thread may have those addresses. So `target` gets
 * a token, which shows whether it is still there. */
bool system_move(void *memory, size_t size, void *target, size_t new_size, move_origin origin) {
    KEEP_ERRNO;
    const uint32_t token = (uint32_t)clock_now() | 1;
    *(uint32_t *)target = token;
    const bool stays = origin == ORIGIN_STAYS_MAPPED;
    const int flags = MREMAP_MAYMOVE | MREMAP_FIXED | (stays ? MREMAP_DONTUNMAP : 0);
    const bool has_moved = !system_injects_failure() &&
                           mremap(memory, size, stays ? size : new_size, flags, target) != MAP_FAILED;
    if (!has_moved && word_is_at(target, token)) {
        system_unmap(target, new_size);
    }
    return has_moved;
}

static bool advise(void *memory, size_t size, int advice) {
    KEEP_ERRNO;
    return madvise(memory, size, advice) == 0;
}

bool system_discard(void *memory, size_t size) {
    return advise(memory, size, MADV_DONTNEED);
}

void system_populate(void *memory, size_t size) {
    advise(memory, size, MADV_POPULATE_WRITE);
}

void system_use_huge_pages(void *memory, size_t size, bool wanted) {
    advise(memory, size, wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

#ifdef GENGC_TESTING
static _Thread_local uint64_t countdown;
static _Thread_local uint64_t failures;
static _Thread_local bool persistent;

void system_fail_nth(uint64_t n, bool keep_failing) {
    countdown = n;
    persistent = keep_failing;
}

uint64_t system_failures(void) {
    return failures;
}

bool system_injects_failure(void) {
    if (countdown == 0 || --countdown > 0) {
        return false;
    }
    countdown = persistent;
    failures++;
    return true;
}
#endif
