#include "api/objects.h"

#include "api/allocate.h"
#include "api/birth.h"
#include "api/stores.h"
#include "api/take.h"
#include "api/unlocked.h"
#include "mutator/link.h"
#include "mutator/remote.h"

#include <string.h>

/* For a parent that is a plain object, or NULL. */
ALWAYS_INLINE bool take_inline(mutator_state *mutator, size_t size, void *parent, void **object) {
    if (!parent) {
        return take_for(mutator, size, TO_SCOPE, NULL, object);
    }
    return LIKELY(is_plain_object(mutator, parent)) &&
           take_for(mutator, size, TO_OWNER, node_before(parent), object);
}

ALWAYS_INLINE bool take_fast(size_t size, void *parent, void **object) {
    mutator_state *const mutator = current_mutator;
    return LIKELY(size < mutator->quick_size_limit) && take_inline(mutator, size, parent, object);
}

static bool take_with_piece(mutator_state *mutator, size_t size, taker who, node **fresh, void **object) {
    const remote_payload piece = remote_take_piece_quickly(mutator, size);
    void *after_node = NULL;
    if (!piece.address) {
        return false;
    }
    if (!take_for(mutator, sizeof piece, who, NULL, &after_node)) {
        remote_give(&mutator->nursery, piece);
        return false;
    }
    *fresh = node_before(after_node);
    payload_move(&mutator->graph->payloads, *fresh, piece);
    *object = piece.address;
    return true;
}

/* Takes a node as take_for does, and a body or a piece for its payload. */
static NEVER_INLINE bool take_remote(mutator_state *mutator, size_t size, taker who, node **fresh,
                                     void **object) {
    if (size > MEDIUM_PAYLOAD_MAX) {
        return take_with_piece(mutator, size, who, fresh, object);
    }
    const size_class class_index = nursery_class(&mutator->nursery, size);
    void *after_node = NULL;
    if (!remote_can_take_quickly(mutator, class_index,
                                 mutator->nursery.cell_size[class_index] + 2 * sizeof(node)) ||
        !take_for(mutator, sizeof(remote_payload), who, NULL, &after_node)) {
        return false;
    }
    *fresh = node_before(after_node);
    *object = remote_move_quickly(mutator, &mutator->graph->meter, *fresh, class_index, 0);
    return true;
}

/* Larger objects are common too, and so are the root, large tables and parents with many links. */
ALWAYS_INLINE node *take_unusual(mutator_state *mutator, size_t size, void *parent, void **object) {
    node *fresh = NULL;
    if (!parent) {
        return size > SMALL_PAYLOAD_MAX && take_remote(mutator, size, TO_SCOPE, &fresh, object) ? fresh
                                                                                                : NULL;
    }
    node *const owner = parent == GC_ROOT ? mutator->root : any_node(mutator, parent);
    if (UNLIKELY(!owner || node_has(owner, NODE_CONTAINER))) {
        return NULL;
    }
    if (LIKELY(size <= SMALL_PAYLOAD_MAX)) {
        fresh = take_for(mutator, size, TO_CALLER, NULL, object) ? node_before(*object) : NULL;
    } else {
        take_remote(mutator, size, TO_CALLER, &fresh, object);
    }
    if (fresh && UNLIKELY(!link_fresh_fast(mutator, owner, fresh))) {
        mutator_link(mutator, owner, NULL, fresh);
        stores_apply_any(mutator);
        scheduler_after_call(mutator->heap);
    }
    return fresh;
}

static NEVER_INLINE void *label_slowly(void *object, label made) {
    object_set_label(current_mutator->heap, node_before(object), made);
    return object;
}

/* For an object of up to SMALL_PAYLOAD_MAX, which it returns. */
ALWAYS_INLINE void *labelled(void *object, label made) {
    gc_heap *const heap = current_mutator->heap;
    const uintptr_t word = label_word_for(&heap->graph.metadata, made);
    return label_log_add(&heap->new_labels, node_before(object), word) ? object : label_slowly(object, made);
}

/* With labels, take_fast fails at once, and this takes its place. */
ALWAYS_INLINE bool take_to_label(size_t size, void *parent, void **object) {
    mutator_state *const mutator = current_mutator;
    return mutator->labels && size <= SMALL_PAYLOAD_MAX && take_inline(mutator, size, parent, object);
}

ALWAYS_INLINE bool take_labelled(size_t size, void *parent, label made, void **object) {
    return take_to_label(size, parent, object) && labelled(*object, made);
}

ALWAYS_INLINE bool take_less_quickly(size_t size, void *parent, label made, void **object) {
    mutator_state *const mutator = current_mutator;
    if (current_member) {
        return (*object = unlocked_try_malloc(size, parent, made)) != NULL;
    }
    node *const fresh = take_unusual(mutator, size, parent, object);
    if (fresh && UNLIKELY(mutator->labels)) {
        object_label_new(mutator->heap, fresh, made);
    }
    return fresh != NULL;
}

ALWAYS_INLINE bool take_without_collecting(size_t size, void *parent, label made, void **object) {
    return LIKELY(take_fast(size, parent, object)) || take_labelled(size, parent, made, object) ||
           take_less_quickly(size, parent, made, object);
}

/* For an object that the caller will zero. A piece is left to the slow path, which touches only the pages
 * that need it. */
ALWAYS_INLINE bool take_to_zero(size_t size, void *parent, label made, void **object) {
    return size <= MEDIUM_PAYLOAD_MAX && take_without_collecting(size, parent, made, object);
}

static NEVER_INLINE void *malloc_slowly(size_t size, void *parent, gc_finalizer finalizer, const void *site) {
    return birth_object(&(birth){.call = "gc_malloc",
                                 .size = size,
                                 .parent = parent,
                                 .finalizer = finalizer,
                                 .labelled = {.site = site}});
}

static NEVER_INLINE void *malloc_plain_slowly(size_t size, void *parent, const void *site) {
    void *object = NULL;
    return take_less_quickly(size, parent, (label){.site = site}, &object)
               ? object
               : malloc_slowly(size, parent, NULL, site);
}

static NEVER_INLINE void *malloc_labelled(size_t size, void *parent, const void *site) {
    void *object = NULL;
    return LIKELY(take_to_label(size, parent, &object)) ? labelled(object, (label){.site = site})
                                                        : malloc_plain_slowly(size, parent, site);
}

void *gc_malloc(size_t size, void *parent, gc_finalizer finalizer) {
    void *object = NULL;
    if (UNLIKELY(finalizer)) {
        return malloc_slowly(size, parent, finalizer, __builtin_return_address(0));
    }
    if (LIKELY(take_fast(size, parent, &object))) {
        return object;
    }
    if (current_mutator->labels) {
        return malloc_labelled(size, parent, __builtin_return_address(0));
    }
    if (current_member) {
        return unlocked_malloc(size, parent, __builtin_return_address(0));
    }
    return malloc_plain_slowly(size, parent, __builtin_return_address(0));
}

void *object_malloc(const char *call, size_t size, void *parent, const void *site) {
    void *object = NULL;
    if (take_without_collecting(size, parent, (label){.site = site}, &object)) {
        return object;
    }
    return birth_object(&(birth){.call = call, .size = size, .parent = parent, .labelled = {.site = site}});
}

node *object_take_quickly(size_t size, label made) {
    mutator_state *const mutator = current_mutator;
    void *object = NULL;
    node *fresh = NULL;
    if (size <= SMALL_PAYLOAD_MAX) {
        fresh = take_for(mutator, size, TO_CALLER, NULL, &object) ? node_before(object) : NULL;
    } else {
        take_remote(mutator, size, TO_CALLER, &fresh, &object);
    }
    if (fresh && mutator->labels) {
        object_label_new(mutator->heap, fresh, made);
    }
    return fresh;
}

void *gc_calloc(size_t count, size_t size, void *parent, gc_finalizer finalizer) {
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total)) {
        report(NULL, GC_ERR_NO_MEMORY, "gc_calloc",
               "%zu times %zu bytes overflows the limit of 1 TiB for one object", count, size);
        return report_failure(GC_ERR_NO_MEMORY);
    }
    void *object = NULL;
    if (!finalizer && take_to_zero(total, parent, CALLER, &object)) {
        return zeroed(object, total);
    }
    return birth_object(&(birth){.call = "gc_calloc",
                                 .size = total,
                                 .zeroed = true,
                                 .parent = parent,
                                 .finalizer = finalizer,
                                 .labelled = CALLER});
}

static NEVER_INLINE void *new_slowly(size_t size, const char *name, const void *site) {
    void *object = NULL;
    if (take_to_zero(size, NULL, (label){name, site}, &object)) {
        return memset(object, 0, size);
    }
    return birth_object(&(birth){.call = "gc_new", .size = size, .zeroed = true, .labelled = {name, site}});
}

void *gc_new_labelled(size_t size, const char *name) {
    void *object = NULL;
    if (LIKELY(take_fast(size, NULL, &object))) {
        budget_note_newest(&current_mutator->budget, (extent){object, size});
        return zeroed(object, size);
    }
    if (current_member) {
        return unlocked_new(size, name, __builtin_return_address(0));
    }
    return new_slowly(size, name, __builtin_return_address(0));
}

void *gc_aligned_alloc(size_t alignment, size_t size, void *parent, gc_finalizer finalizer) {
    return birth_aligned_object(&(birth){.call = "gc_aligned_alloc",
                                         .size = size,
                                         .alignment = alignment,
                                         .parent = parent,
                                         .finalizer = finalizer,
                                         .labelled = CALLER});
}

void *gc_new_aligned(size_t alignment, size_t size, const char *name) {
    return birth_aligned_object(&(birth){.call = "gc_new",
                                         .size = size,
                                         .alignment = alignment,
                                         .zeroed = true,
                                         .labelled = {name, __builtin_return_address(0)}});
}

/* `text` may lie inside an object that nothing holds. The slow path may collect, so it first copies the text
 * aside. */
char *gc_strdup(const char *text, void *parent) {
    if (!text) {
        report(current_reporter(), GC_ERR_POINTER, "gc_strdup", "text is NULL");
        return report_failure(GC_ERR_POINTER);
    }
    const size_t size = strlen(text) + 1;
    void *object = NULL;
    if (take_without_collecting(size, parent, CALLER, &object)) {
        return memcpy(object, text, size);
    }
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_strdup");
    if (!heap) {
        return report_failure(GC_ERR_NO_HEAP);
    }
    char nearby[256];
    char *const saved = size <= sizeof nearby ? nearby : space_alloc(&heap->graph.space, size);
    if (!saved) {
        report_no_memory_for_object(heap, "gc_strdup", size);
        return NULL;
    }
    memcpy(saved, text, size);
    object = birth_object(&(birth){.call = "gc_strdup", .size = size, .parent = parent, .labelled = CALLER});
    if (object) {
        memcpy(object, saved, size);
    }
    if (saved != nearby) {
        space_free(&heap->graph.space, saved, size);
    }
    return object;
}
