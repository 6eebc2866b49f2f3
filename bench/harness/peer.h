/* The memory manager under test, chosen by PEER_GENGC, PEER_BOEHM, PEER_JEMALLOC or PEER_MIMALLOC.
 *
 * A workload states what each of them needs: owners and links for gengc, which objects are free of pointers
 * for Boehm's collector, and frees for the rest. Whatever a peer does not need compiles to nothing. */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include "data.h"
#include "meter.h"
#include "process.h"

#if defined(PEER_GENGC)
#include <gengc/gc.h>

#define PEER_FREES false
#define PEER_ROOT GC_ROOT
#define PEER_OBJECT(size, owner) gc_malloc(size, owner, NULL)
#define PEER_BYTES(size, owner) gc_malloc(size, owner, NULL)
#define PEER_RESIZE(object, size) gc_realloc(object, size, NULL)
#define PEER_ZEROED(count, size, owner) gc_calloc(count, size, owner, NULL)
#define PEER_FREE(object) (void)(object)
#define PEER_STORE gc_store
#define PEER_ASSIGN gc_assign
#define PEER_COPY gc_copy

static inline void peer_fail(gc_error error, const char *message, void *context) {
    (void)error;
    (void)context;
    process_fail(message);
}

static inline void peer_start(void) {
    gc_on_error(peer_fail, NULL);
    process_require(gc_init() == GC_OK, "gc_init failed");
}

static inline void peer_link(void *owner, void *prev, void *now) {
    gc_link(owner, prev, now);
}

static inline void operation_begin(void) {
    gc_enter();
}

static inline void operation_end(meter *run) {
    gc_leave();
    meter_count_operation(run);
}
#else

#if defined(PEER_BOEHM)
#include <gc.h>
#define PEER_FREES false
#define PEER_START() GC_INIT()
#define PEER_OBJECT(size, owner) ((void)(owner), GC_MALLOC(size))
#define PEER_BYTES(size, owner) ((void)(owner), GC_MALLOC_ATOMIC(size))
#define PEER_RESIZE GC_REALLOC
#define PEER_ZEROED(count, size, owner) ((void)(owner), GC_MALLOC((count) * (size)))
#define PEER_FREE(object) (void)(object)
#elif defined(PEER_JEMALLOC)
#include <jemalloc/jemalloc.h>
#define PEER_FREES true
/* This call also keeps the linker from dropping jemalloc in favour of the C library's malloc. */
#define PEER_START() process_require(nallocx(1, 0) > 0, "jemalloc did not start")
#define PEER_OBJECT(size, owner) ((void)(owner), malloc(size))
#define PEER_BYTES PEER_OBJECT
#define PEER_ZEROED(count, size, owner) ((void)(owner), calloc(count, size))
#define PEER_RESIZE realloc
#define PEER_FREE(object) free(object)
#elif defined(PEER_MIMALLOC)
#include <mimalloc.h>
#define PEER_FREES true
#define PEER_START() (void)0
#define PEER_OBJECT(size, owner) ((void)(owner), mi_malloc(size))
#define PEER_BYTES PEER_OBJECT
#define PEER_ZEROED(count, size, owner) ((void)(owner), mi_calloc(count, size))
#define PEER_RESIZE mi_realloc
#define PEER_FREE(object) mi_free(object)
#else
#error "define one of PEER_GENGC, PEER_BOEHM, PEER_JEMALLOC and PEER_MIMALLOC"
#endif

#define PEER_ROOT NULL
#define PEER_STORE(owner, field, value) ((owner)->field = (value))
#define PEER_ASSIGN(field, value) (*(field) = (value))
#define PEER_COPY(to, from, count) memcpy(to, from, (count) * sizeof(void *))

static inline void peer_start(void) {
    PEER_START();
}

static inline void peer_link(void *owner, void *prev, void *now) {
    (void)owner;
    (void)prev;
    (void)now;
}

static inline void operation_begin(void) {
}

static inline void operation_end(meter *run) {
    meter_count_operation(run);
}
#endif

static inline void *peer_checked(void *object) {
    process_require(object != NULL, "out of memory");
    return object;
}

/* An uninitialised object that may hold pointers. With a NULL owner it lasts for the operation. */
static inline void *peer_new(size_t size, void *owner) {
    return peer_checked(PEER_OBJECT(size, owner));
}

/* The same, for one that holds none. */
static inline void *peer_new_bytes(size_t size, void *owner) {
    return peer_checked(PEER_BYTES(size, owner));
}

static inline char *peer_new_text(size_t length, void *owner, uint64_t seed) {
    return text_fill(peer_new_bytes(length, owner), length, seed);
}

/* An object for PEER_COPY to fill. Only the collectors need it zeroed. */
static inline void *peer_new_for_pointers(size_t size) {
    return peer_checked(PEER_FREES ? PEER_OBJECT(size, NULL) : PEER_ZEROED(1, size, NULL));
}

/* An array of null pointers. */
static inline void *peer_new_table(size_t slots, void *owner) {
    return peer_checked(PEER_ZEROED(slots, sizeof(void *), owner));
}

static inline void *peer_resize(void *object, size_t size) {
    return peer_checked(PEER_RESIZE(object, size));
}

/* Code that walks a structure only to free it belongs under `if (PEER_FREES)`. */
static inline void peer_free(void *object) {
    PEER_FREE(object);
}

#endif
