#include "memory/source.h"

#include "base/compiler.h"
#include "base/thread_end.h"
#include "memory/system.h"

#ifdef GENGC_PLUGIN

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
#include <stdatomic.h>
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

/* There is no lock, since fork could copy it while it is held. Two threads that race here make one arena too
 * many, which is harmless. Returns 0 without memory. */
static int arena_flag(void) {
    static atomic_uint shared;
    unsigned index = atomic_load(&shared);
    if (index == 0 && (index = create_arena()) != 0) {
        atomic_store(&shared, index);
    }
    return index ? MALLOCX_ARENA(index) : 0;
}

#endif

void *source_alloc(size_t size, size_t alignment) {
    KEEP_ERRNO;
    const int arena = system_injects_failure() ? 0 : arena_flag();
    return arena ? mallocx(size, arena | MALLOCX_TCACHE_NONE | MALLOCX_ZERO |
                                     MALLOCX_LG_ALIGN(lowest_bit(alignment)))
                 : NULL;
}

void source_free(void *memory, size_t size) {
    KEEP_ERRNO;
    (void)size;
    dallocx(memory, MALLOCX_TCACHE_NONE);
}

void source_start(void) {
    KEEP_ERRNO;
    const char *version = NULL;
    mallctl("version", (void *)&version, &(size_t){sizeof version}, NULL, 0);
}

#endif
