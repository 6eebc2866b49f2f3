/* Included ahead of every file of the server, this builds it on Boehm's collector. That collector finds
 * pointers by scanning, so links, scopes and labels compile to nothing. */
#ifndef KV_BOEHM_SHIM_H
#define KV_BOEHM_SHIM_H

/* Its header then makes pthread_create register each thread. */
#define GC_THREADS
#include <gc/gc.h>
#define GENGC_NO_INLINE
#include <gengc/gc.h>
#include <string.h>

static inline gc_error link_nothing(const void *parent) {
    (void)parent;
    return GC_OK;
}

static inline void *clone_object(const void *object, size_t size) {
    void *const copy = GC_MALLOC(size);
    return copy != NULL ? memcpy(copy, object, size < GC_size(object) ? size : GC_size(object)) : NULL;
}

/* What the server takes from gc_malloc holds no object, and so needs no scanning or zeroing. */
#define gc_malloc(size, parent, finalizer) ((void)(parent), GC_MALLOC_ATOMIC(size))
#define gc_new_labelled(size, label) GC_MALLOC(size)
#define gc_make_typed(type, tail_count) GC_MALLOC((type)->size)
#define gc_make_sized(type, size) GC_MALLOC(size)
#define gc_array_labelled(count, label) GC_MALLOC((count) * sizeof(void *))
#define gc_clone(object, size) clone_object(object, size)
#define gc_realloc(object, size, parent) GC_REALLOC(object, size)
#define gc_size(object) GC_size(object)
#define gc_room() PTRDIFF_MAX
#define gc_should_move(object) 0
#define gc_link(parent, prev, now) link_nothing(parent)
#undef gc_store
#define gc_store(owner, field, value) ((owner)->field = (value))
#define gc_label(object, name) ((void)(name), (object))
#undef gc_assign
#define gc_assign(field, now) (*(field) = (now))
#undef gc_load
#define gc_load(field) __atomic_load_n(field, __ATOMIC_SEQ_CST)
#undef gc_exchange
#define gc_exchange(parent, field, now) ((void)(parent), __atomic_store_n(field, now, __ATOMIC_SEQ_CST))
#undef GC_SCOPE
#define GC_SCOPE (void)0

#endif
