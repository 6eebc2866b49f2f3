#include "memory/system.h"

#include <errno.h>
#include <jemalloc/jemalloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/types.h>

enum { ARENA_COUNT = 8 };

static bool create_arena(unsigned *index) {
    size_t size = sizeof *index;
    if (mallctl("arenas.create", index, &size, NULL, 0) != 0) {
        return false;
    }
    static const char *const decays[] = {"dirty", "muzzy"};
    for (size_t i = 0; i < sizeof decays / sizeof *decays; i++) {
        char name[64];
        ssize_t at_once = 0;
        (void)snprintf(name, sizeof name, "arena.%u.%s_decay_ms", *index, decays[i]);
        mallctl(name, NULL, NULL, &at_once, sizeof at_once);
    }
    return true;
}

bool system_pick_arena(arena *picked) {
    /* There is no lock, since fork could copy it while it is held. Two threads that race here make one arena
     * too many, which is harmless. */
    static atomic_uint turn;
    static atomic_uint indexes[ARENA_COUNT];
    atomic_uint *const slot = &indexes[atomic_fetch_add(&turn, 1) % ARENA_COUNT];
    unsigned index = atomic_load(slot);
    if (index == 0) {
        const int saved_errno = errno;
        const bool created = create_arena(&index);
        errno = saved_errno;
        if (!created) {
            return false;
        }
        atomic_store(slot, index);
    }
    picked->flags = MALLOCX_ARENA(index) | MALLOCX_TCACHE_NONE;
    return true;
}

void *system_alloc(arena from, size_t size, size_t alignment, bool zeroed) {
    if (system_injects_failure()) {
        return NULL;
    }
    const int saved_errno = errno;
    void *const memory =
        mallocx(size, from.flags | MALLOCX_LG_ALIGN(__builtin_ctzl(alignment)) | (zeroed ? MALLOCX_ZERO : 0));
    errno = saved_errno;
    return memory;
}

void system_free(arena from, void *memory) {
    const int saved_errno = errno;
    dallocx(memory, from.flags);
    errno = saved_errno;
}

static bool advise(void *memory, size_t size, int advice) {
    const int saved_errno = errno;
    const bool taken = madvise(memory, size, advice) == 0;
    errno = saved_errno;
    return taken;
}

bool system_discard(void *memory, size_t size) {
    return advise(memory, size, MADV_DONTNEED);
}

void system_populate(void *memory, size_t size) {
    advise(memory, size, MADV_POPULATE_WRITE);
}

void system_avoid_huge_pages(void *memory, size_t size) {
    advise(memory, size, MADV_NOHUGEPAGE);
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
