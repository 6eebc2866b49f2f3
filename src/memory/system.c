#include "memory/system.h"

#include "base/compiler.h"
#include "base/kernel.h"
#include "base/thread.h"
#include "base/units.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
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
    return syscall(SYS_futex, place, KERNEL_FUTEX_CMP_REQUEUE, 0, NULL, place, value) >= 0;
}

/* The kernel unmaps `target`, and then moves the pages there and adds the rest, all as one mapping. It may
 * fail before or after the unmapping, and by then another thread may have those addresses. So `target` gets
 * a token, which shows whether it is still there. */
bool system_move(void *memory, size_t size, void *target, size_t new_size, move_origin origin) {
    KEEP_ERRNO;
    const uint32_t token = (uint32_t)clock_now() | 1;
    *(uint32_t *)target = token;
    const bool stays = origin == ORIGIN_STAYS_MAPPED;
    const int flags = MREMAP_MAYMOVE | MREMAP_FIXED | (stays ? KERNEL_MREMAP_DONTUNMAP : 0);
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
    advise(memory, size, KERNEL_MADV_POPULATE_WRITE);
}

void system_use_huge_pages(void *memory, size_t size, bool wanted) {
    advise(memory, size, wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

/* Fewer pages in a row than this are not worth a system call. */
enum { DISCARDED_PAGES_MIN = 16 };

/* Reading a page that was never touched leaves it without memory of its own. */
static bool clear_if_written(char *page) {
    if (page[0] == 0 && memcmp(page, page + 1, PAGE_BYTES - 1) == 0) {
        return false;
    }
    memset(page, 0, PAGE_BYTES);
    return true;
}

/* Pages that the last user wrote to will probably be written again, so they stay. But reading an untouched
 * page costs a fault. So after a stretch of those, a longer one is discarded unread, and each is twice the
 * last. */
void system_clear(char *start, size_t size) {
    poison_allow(start, size);
    const size_t page_size = system_page_size();
    const size_t least = DISCARDED_PAGES_MIN * page_size;
    const char *const end = start + size;
    size_t unwritten = 0;
    for (char *at = start; at < end;) {
        const size_t skipped = min_size(unwritten, round_down((size_t)(end - at), page_size));
        if (skipped >= least && (uintptr_t)at % page_size == 0) {
            const bool is_discarded = system_discard(at, skipped);
            at += is_discarded ? skipped : 0;
            unwritten = is_discarded ? unwritten + skipped : 0;
        }
        if (at < end) {
            unwritten = clear_if_written(at) ? 0 : unwritten + PAGE_BYTES;
            at += PAGE_BYTES;
        }
    }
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

/* The source of chunks. */

static pthread_mutex_t source_mutex = PTHREAD_MUTEX_INITIALIZER;

void source_lock(void) {
    pthread_mutex_lock(&source_mutex);
}

void source_unlock(void) {
    pthread_mutex_unlock(&source_mutex);
}

#ifndef GENGC_JEMALLOC

void *source_alloc(size_t size, size_t alignment) {
    return system_map(size, alignment);
}

void source_free(void *memory, size_t size) {
    system_unmap(memory, size);
}

void source_start(void) {
}

#else

#include <jemalloc/jemalloc.h>
#include <stdio.h>
#include <sys/types.h>

#ifdef GENGC_PRIVATE_JEMALLOC
/* packaging/jemalloc.cmake points the private copy at what follows, so that it has only these options and
 * sees neither the host's MALLOC_CONF nor /etc/malloc.conf, and so that its pthread key is known.
 *
 *   narenas, tcache  a thread's first call then needs no memory, without which it would crash
 *   retain           freed address space goes back, where the host's malloc can have it
 *   decay            freed pages go back at once, and not many in some later call, whose pause would grow */
__attribute__((used)) const char *gengc_jemalloc_conf =
    "narenas:1,tcache:false,retain:false,dirty_decay_ms:0,muzzy_decay_ms:0";

/* The option cache_oblivious, which jemalloc 5.3.0 does not take as text. It would add a page to each chunk,
 * and so leave a gap as large as a chunk after it. */
__attribute__((used)) bool gengc_jemalloc_pads = false;

__attribute__((used)) char *gengc_jemalloc_getenv(const char *name) {
    (void)name;
    return NULL;
}

__attribute__((used)) ssize_t gengc_jemalloc_readlink(const char *path, const char *target, size_t size) {
    (void)path, (void)target, (void)size;
    return -1;
}

__attribute__((used)) int gengc_jemalloc_key_create(pthread_key_t *key, void (*destructor)(void *)) {
    const int failure = pthread_key_create(key, destructor);
    if (!failure) {
        thread_ends_ignore(*key);
    }
    return failure;
}

/* A fork takes the locks of every arena, and ThreadSanitizer aborts a thread that holds those of two. */
static int arena_flag(void) {
    return MALLOCX_ARENA(0);
}

#else

/* In the host's jemalloc the library has an arena of its own, so that it too can return freed pages at once.
 * Returns 0 without memory. */
static unsigned create_arena(void) {
    unsigned index = 0;
    size_t size = sizeof index;
    if (mallctl("arenas.create", &index, &size, NULL, 0) != 0) {
        return 0;
    }
    static const char *const decays[] = {"dirty", "muzzy"};
    for (size_t i = 0; i < sizeof decays / sizeof *decays; i++) {
        char name[64];
        ssize_t at_once = 0;
        (void)snprintf(name, sizeof name, "arena.%u.%s_decay_ms", index, decays[i]);
        mallctl(name, NULL, NULL, &at_once, sizeof at_once);
    }
    return index;
}

/* It needs the lock. Returns 0 without memory. */
static int arena_flag(void) {
    static unsigned index;
    index = index ? index : create_arena();
    return index ? MALLOCX_ARENA(index) : 0;
}

#endif

void *source_alloc(size_t size, size_t alignment) {
    KEEP_ERRNO;
    source_lock();
    const int arena = system_injects_failure() ? 0 : arena_flag();
    void *const memory = arena ? mallocx(size, arena | MALLOCX_TCACHE_NONE | MALLOCX_ZERO |
                                                   MALLOCX_LG_ALIGN(lowest_bit(alignment)))
                               : NULL;
    source_unlock();
    return memory;
}

void source_free(void *memory, size_t size) {
    KEEP_ERRNO;
    (void)size;
    source_lock();
    dallocx(memory, MALLOCX_TCACHE_NONE);
    source_unlock();
}

void source_start(void) {
    KEEP_ERRNO;
    const char *version = NULL;
    mallctl("version", (void *)&version, &(size_t){sizeof version}, NULL, 0);
}

#endif

/* Requests to Valgrind's Memcheck. Its interface is a sequence of instructions that changes nothing on a real
 * processor, so no header or library is needed. */

typedef enum {
    MEMCHECK_MAKE_NOACCESS = 'M' << 24 | 'C' << 16,
    MEMCHECK_MAKE_UNDEFINED,
    MEMCHECK_MAKE_DEFINED,
    MEMCHECK_GET_VBITS = MEMCHECK_MAKE_NOACCESS + 8
} memcheck_request;

/* Gives 0 unless the program runs under Memcheck. */
static uintptr_t memcheck_ask(memcheck_request request, const void *memory, uintptr_t second,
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

static atomic_bool is_watched;

void poison_detect(void) {
    /* Only Memcheck answers this request, so Valgrind's profilers see the usual inline tiers. */
    const char probe = 0;
    char validity = 0;
    atomic_store(&is_watched,
                 asan_poison || memcheck_ask(MEMCHECK_GET_VBITS, &probe, (uintptr_t)&validity, 1) == 1);
}

bool poison_is_watched(void) {
    return UNLIKELY(atomic_load_explicit(&is_watched, memory_order_relaxed));
}

void poison_forbid(const void *memory, size_t size) {
    if (asan_poison) {
        asan_poison(memory, size);
    } else if (poison_is_watched()) {
        memcheck_ask(MEMCHECK_MAKE_NOACCESS, memory, size, 0);
    }
}

void poison_allow(const void *memory, size_t size) {
    if (asan_unpoison) {
        asan_unpoison(memory, size);
    } else if (poison_is_watched()) {
        memcheck_ask(MEMCHECK_MAKE_DEFINED, memory, size, 0);
    }
}

void poison_allow_unset(const void *memory, size_t size) {
    poison_allow(memory, size);
    memcheck_ask(MEMCHECK_MAKE_UNDEFINED, memory, size, 0);
}

void poison_add_leak_root(const void *memory, size_t size) {
    if (lsan_register) {
        lsan_register(memory, size);
    }
}

void poison_remove_leak_root(const void *memory, size_t size) {
    if (lsan_unregister) {
        lsan_unregister(memory, size);
    }
}

/* Slabs. */

enum { SLAB_SIZE = SYSTEM_PAGE_ALIGNMENT, SLAB_CELLS = SLAB_SIZE / SLAB_CELL_SIZE - 1 };

typedef struct free_cell {
    struct free_cell *next;
} free_cell;

/* It takes the place of the first cell. */
typedef struct slab {
    list_link link;
    free_cell *given; /* cells that have been used before */
    size_t cut;       /* how many have ever been used; the pages of later cells are untouched */
    size_t in_use;
} slab;

static_assert(sizeof(slab) <= SLAB_CELL_SIZE, "a slab's header fits its first cell");

static bool add_slab(slab_state *slabs) {
    slab *const added = slabs->empty ? slabs->empty : source_alloc(SLAB_SIZE, SLAB_SIZE);
    if (added) {
        slabs->bytes += slabs->empty ? 0 : SLAB_SIZE;
        slabs->empty = NULL;
        list_push_front(&slabs->with_room, &added->link);
    }
    return added != NULL;
}

void *slab_take(slab_state *slabs) {
    if (system_injects_failure() || (!slabs->with_room.first && !add_slab(slabs))) {
        return NULL;
    }
    slab *const home = CONTAINER_OF(slabs->with_room.first, slab, link);
    void *const cell = home->given ? (void *)home->given : (char *)home + ++home->cut * SLAB_CELL_SIZE;
    home->given = home->given ? home->given->next : NULL;
    if (++home->in_use == SLAB_CELLS) {
        list_remove(&slabs->with_room, &home->link);
        list_push_front(&slabs->full, &home->link);
    }
    return cell;
}

static void free_slab(slab_state *slabs, slab *freed) {
    if (freed) {
        source_free(freed, SLAB_SIZE);
        slabs->bytes -= SLAB_SIZE;
    }
}

void slab_give(slab_state *slabs, void *cell) {
    slab *const home = (slab *)round_down((uintptr_t)cell, SLAB_SIZE);
    free_cell *const given = cell;
    given->next = home->given;
    home->given = given;
    if (home->in_use-- == SLAB_CELLS) {
        list_remove(&slabs->full, &home->link);
        list_push_back(&slabs->with_room, &home->link);
    } else if (home->in_use == 0) {
        list_remove(&slabs->with_room, &home->link);
        free_slab(slabs, slabs->empty);
        slabs->empty = home;
    }
}

void slabs_free_all(slab_state *slabs) {
    list_splice_front(&slabs->full, &slabs->with_room);
    for (list_link *link; (link = slabs->full.first);) {
        list_remove(&slabs->full, link);
        free_slab(slabs, CONTAINER_OF(link, slab, link));
    }
    free_slab(slabs, slabs->empty);
    slabs->empty = NULL;
}
