/* The memory manager under test, chosen by PEER_GENGC, PEER_BOEHM, PEER_JEMALLOC or PEER_MIMALLOC.
 *
 * A workload states what each of them needs: owners and links for gengc, which objects are free of pointers
 * for Boehm's collector, and frees for the rest. Whatever a peer does not need compiles to nothing.
 * PEER_TYPED is gengc with a type for each struct, and no links but those of the root. */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include "data.h"
#include "meter.h"
#include "process.h"

#ifdef PEER_TYPED
#define PEER_GENGC
#endif

#if defined(PEER_GENGC)
#include <gengc/gc.h>

#define PEER_FREES false
#define PEER_ROOT GC_ROOT
#define PEER_OBJECT(size, owner) gc_malloc(size, owner, NULL)
#define PEER_BYTES(size, owner) gc_malloc(size, owner, NULL)
#define PEER_RESIZE(object, size) gc_realloc(object, size, NULL)
#define PEER_ZEROED(count, size, owner) gc_calloc(count, size, owner, NULL)
#define PEER_FREE(object) (void)(object)
#define PEER_SCOPE_BEGINS gc_enter
#define PEER_SCOPE_RETURNS gc_leave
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
#define PEER_SCOPE_BEGINS() (void)0
#define PEER_SCOPE_RETURNS(result) (void)0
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

/* Objects whose pointers hold others.
 *
 * PEER_TYPE(type, fields...)          which pointers those are
 * PEER_NEW(type, parent)              `parent` is PEER_ROOT, or NULL if it lasts only for the operation
 * PEER_NEW_IN(owner, field, type)     straight into a field that is empty, or not set yet
 * PEER_NEW_AT(table, slot, type)      likewise, after peer_unlink of what the slot had
 * PEER_BYTES_IN(owner, field, size)   uninitialised bytes with no pointers, in the same way
 * PEER_CLEAR(object)                  zeroes a new one, unless it is born so
 * PEER_NEW_FOR_COPY(type, count)      with a tail for PEER_COPY to fill. Only the collectors need it zeroed
 * PEER_LINK_IN(owner, field, child)   an object that exists, into a field that is empty or not set yet
 * PEER_LINK_AT(table, slot, child)    likewise, into an empty slot
 * PEER_START_EMPTY(field)             NULL, in a field of a new object, unless it is born so
 * PEER_SET_EMPTY(field)               NULL, in a field that is not set yet or whose child has had peer_unlink
 * PEER_CUT_LOOSE(field)               NULL, in a dead object, for the sake of a conservative collector */
#ifdef PEER_TYPED
#define PEER_TYPE GC_TYPE
#define PEER_TYPE_WITH_TAIL GC_TYPE_WITH_TAIL
#define PEER_NEW(type, parent) peer_held_by(parent, gc_make(type))
#define PEER_NEW_IN(owner, field, type) peer_checked(gc_make_in(owner, field, type))
#define PEER_NEW_AT(table, slot, type) peer_put_at((void *)&(table)[slot], gc_make(type))
#define PEER_BYTES_IN(owner, field, size) peer_checked(gc_malloc_in(owner, field, size))
#define PEER_CLEAR(object) (void)0
#define PEER_NEW_FOR_COPY(type, count) peer_checked(gc_make_with_tail(type, count))
#define PEER_LINK_IN gc_store
#define PEER_LINK_AT(table, slot, child) gc_assign(&(table)[slot], child)
#define PEER_START_EMPTY(field) (void)0
#define PEER_SET_EMPTY(field) gc_assign(field, NULL)
#define PEER_CUT_LOOSE(field) (void)0

static inline void *peer_held_by(void *parent, void *object) {
    if (parent != NULL) {
        gc_link(parent, NULL, object);
    }
    return peer_checked(object);
}

static inline void *peer_put_at(void *slot, void *object) {
    gc_assign((void **)slot, peer_checked(object));
    return object;
}

/* An array of null pointers. */
static inline void *peer_new_table(size_t slots, void *parent) {
    return peer_held_by(parent, (void *)gc_array(void *, slots));
}

static inline void peer_unlink(void *owner, void *child) {
    (void)owner;
    (void)child;
}
#else
#define PEER_TYPE(...) struct no_declaration
#define PEER_TYPE_WITH_TAIL PEER_TYPE
#define PEER_NEW(type, parent) peer_new(sizeof(type), parent)
#define PEER_NEW_IN(owner, field, type) ((owner)->field = peer_new(sizeof(type), owner))
#define PEER_NEW_AT(table, slot, type) ((table)[slot] = peer_new(sizeof(type), (void *)(table)))
#define PEER_BYTES_IN(owner, field, size) ((owner)->field = peer_new_bytes(size, owner))
#define PEER_CLEAR(object) (*(object) = (__typeof__(*(object))){0})
#define PEER_NEW_FOR_COPY(type, count) peer_new_for_copy(sizeof(type) + (count) * sizeof(void *))
#define PEER_LINK_IN(owner, field, child) (peer_link(owner, NULL, child), (owner)->field = (child))
#define PEER_LINK_AT(table, slot, child) (peer_link((void *)(table), NULL, child), (table)[slot] = (child))
#define PEER_START_EMPTY PEER_SET_EMPTY
#define PEER_SET_EMPTY(field) (*(field) = NULL)
#define PEER_CUT_LOOSE PEER_SET_EMPTY

static inline void *peer_new_for_copy(size_t size) {
    return peer_checked(PEER_FREES ? PEER_OBJECT(size, NULL) : PEER_ZEROED(1, size, NULL));
}

static inline void *peer_new_table(size_t slots, void *parent) {
    return peer_checked(PEER_ZEROED(slots, sizeof(void *), parent));
}

static inline void peer_unlink(void *owner, void *child) {
    peer_link(owner, child, NULL);
}
#endif

#define PEER_TEXT_IN(owner, field, length, seed) text_fill(PEER_BYTES_IN(owner, field, length), length, seed)

static inline void *peer_resize(void *object, size_t size) {
    return peer_checked(PEER_RESIZE(object, size));
}

/* Code that walks a structure only to free it belongs under `if (PEER_FREES)`. */
static inline void peer_free(void *object) {
    PEER_FREE(object);
}

#endif
