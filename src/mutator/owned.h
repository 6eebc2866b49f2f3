/* A mutator's part in owned objects (graph/control.h): it takes their cells from its supplies and gives them
 * straight back, with no collection in between. In the accounts they are old from the start. */
#ifndef GENGC_MUTATOR_OWNED_H
#define GENGC_MUTATOR_OWNED_H

#include "graph/control.h"
#include "mutator/nursery.h"

/* The checked tier looks at the pace of a mutator that has recorded so many objects, or has at most so many
 * more. */
enum { OWNED_PER_LOOK = 256 };

/* What a mutator may do outside the checked tier. */
typedef struct {
    uint64_t first_word; /* of a new control block */
    ptrdiff_t growth;    /* in the number of its objects */
    bool makes_objects;
    bool makes_parts;
    bool records; /* each new object is pinned and listed, to be looked at while it is young */
} owned_terms;

typedef struct {
    /* What the graph's usage has yet to be told. Either may be negative. */
    ptrdiff_t objects;
    ptrdiff_t bytes;
    owned_terms terms;
    size_t recorded_count;
    size_t recorded_bytes;
    gc_control *recorded[OWNED_PER_LOOK];
} owned_state;

static inline void owned_allow(owned_state *owned, owned_terms terms) {
    owned->terms = terms;
}

static inline void owned_forget_recorded(owned_state *owned) {
    owned->recorded_count = owned->recorded_bytes = 0;
}

ALWAYS_INLINE bool owned_may_make(const owned_state *owned, const gc_class *type) {
    return (LIKELY(owned->terms.makes_objects) || (owned->terms.makes_parts && type->is_part)) &&
           owned->objects < owned->terms.growth && owned->recorded_count < OWNED_PER_LOOK;
}

ALWAYS_INLINE void owned_count(owned_state *owned, ptrdiff_t objects, size_t cell_size) {
    owned->objects += objects;
    owned->bytes += objects * (ptrdiff_t)cell_size;
}

/* Tells the graph's usage. */
static inline void owned_report(owned_state *owned, usage_state *usage) {
    usage_change_owned(usage, owned->objects, owned->bytes);
    owned->objects = owned->bytes = 0;
}

/* Makes the control block of a new object, whose node keeps these flags. Only one that may have uses can be
 * in a cycle. */
ALWAYS_INLINE gc_control *owned_begin(owned_state *owned, node *cell, node_flags kept, size_t size,
                                      const gc_class *type) {
    bool *const has_owned = &block_of(cell)->has_owned;
    if (UNLIKELY(!__atomic_load_n(has_owned, __ATOMIC_RELAXED))) {
        __atomic_store_n(has_owned, true, __ATOMIC_RELAXED);
    }
    const bool is_recorded = UNLIKELY(owned->terms.records) && (type->has_uses || type->is_part);
    const gc_control fresh = {owned->terms.first_word | (type->has_uses ? GENGC_HAS_USES : 0) |
                                  (kept & NODE_REMOTE ? GENGC_APART : 0),
                              1 + is_recorded, __atomic_load_n(&type->state, __ATOMIC_RELAXED) | kept};
    gc_control *const control = memcpy(cell, &fresh, sizeof fresh);
    if (is_recorded) {
        owned->recorded[owned->recorded_count++] = control;
        owned->recorded_bytes += size;
    }
    return control;
}

/* ---- These need the lock of a shared heap. */

/* A new old node that only a major would free, should the allocation fail later. NULL without memory. */
node *node_new_for_owner(nursery_state *nursery, size_class class_index);
/* Makes an owned node of that. */
gc_control *node_turn_owned(owned_state *owned, graph_state *graph, node *fresh, const gc_class *type);
/* Frees an owned object whose last weak has gone. */
void owned_free(nursery_state *nursery, const gc_control *control);

#endif
