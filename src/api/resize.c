/* The calls that read or change the size of an object, or copy it at another size. */
#include "api/allocate.h"
#include "api/birth.h"
#include "api/objects.h"
#include "api/stores.h"
#include "api/unlocked.h"
#include "mutator/link.h"
#include "mutator/remote.h"

#include <string.h>

static node *resizable_argument(gc_heap *heap, const char *call, const void *object) {
    if (!heap) {
        return report_failure(GC_ERR_NO_HEAP);
    }
    node *const found = object_argument(heap, call, "object", object);
    if (found && node_has(found, NODE_CONTAINER)) {
        report(&heap->graph.errors, GC_ERR_POINTER, call,
               "object (%p) is a weak container, which cannot be resized or cloned", object);
        return report_failure(GC_ERR_POINTER);
    }
    return found ? found : report_failure(GC_ERR_POINTER);
}

static NEVER_INLINE void *realloc_slowly(void *object, size_t size, void *parent, const void *site) {
    if (!object) {
        return object_malloc("gc_realloc", size, parent, site);
    }
    void *const unlocked = current_member ? unlocked_try_realloc(object, size) : NULL;
    if (unlocked) {
        return unlocked;
    }
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_realloc");
    node *const resized = resizable_argument(heap, "gc_realloc", object);
    if (!resized || !size_is_allowed(heap, "gc_realloc", size)) {
        return NULL;
    }
    if (!object_resize(heap, resized, size, site)) {
        report_no_memory_for_object(heap, "gc_realloc", size);
        return NULL;
    }
    return payload_of(&heap->graph.space, resized);
}

/* The fast path is for an object that grows, and lies in a cell both before and after. */
void *gc_realloc(void *object, size_t size, void *parent) {
    mutator_state *const mutator = current_mutator;
    stores_apply_any(mutator);
    if (LIKELY(size <= MEDIUM_PAYLOAD_MAX && mutator->budget.bytes > 0 &&
               address_check_inline(mutator->map, (uintptr_t)object))) {
        node *const header = node_before(object);
        node *const owner = node_after_header(mutator->map, header);
        const size_t capacity =
            mutator->nursery.cell_size[class_at(mutator->map, id_of(header))] - sizeof *header;
        if (owner && payload_can_stay(capacity, size)) {
            return object;
        }
        const size_class class_index = class_to_grow_into(&mutator->nursery, capacity, size);
        if (owner && size > capacity && remote_can_move_quickly(mutator) &&
            (owner == header || payload_stored_remote(owner)->alignment_bits == 0) &&
            remote_can_take_quickly(mutator, class_index, mutator->nursery.cell_size[class_index])) {
            return remote_move_quickly(mutator, &mutator->graph->meter, owner, class_index, capacity);
        }
    }
    return realloc_slowly(object, size, parent, __builtin_return_address(0));
}

void *gc_clone(void *object, size_t size) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_clone");
    node *const original = resizable_argument(heap, "gc_clone", object);
    if (!original) {
        return NULL;
    }
    scheduler_await_links(heap, original);
    heap_flush_labels(heap);
    const finalizer_record *const record = finalizer_of(&heap->finalizers, &heap->graph, original);
    node *const copy =
        birth_node(heap, &(birth){.call = "gc_clone",
                                  .size = size,
                                  .alignment = payload_alignment(&heap->graph.space, original),
                                  .finalizer = record ? record->function : NULL,
                                  .labelled = {label_of(original).name, __builtin_return_address(0)},
                                  .argument = original});
    if (!copy) {
        return NULL;
    }
    const size_t links = mutator_copy_links(&heap->mutator, copy, original);
    scheduler_after_copy(heap, (kept_nodes){original, copy}, links);
    return memcpy(payload_of(&heap->graph.space, copy), object,
                  min_size(size, payload_size(&heap->graph.payloads, original)));
}

size_t gc_size(const void *object) {
    const size_t unlocked = current_member ? unlocked_try_size(object) : 0;
    if (unlocked) {
        return unlocked;
    }
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_size");
    const extent destroyed = current_mutator->guards.destroyed;
    if (object && object == destroyed.address) {
        return destroyed.capacity;
    }
    const node *const found = heap ? object_argument(heap, "gc_size", "object", object) : NULL;
    return found ? payload_size(&heap->graph.payloads, found) : 0;
}

gc_error gc_set_external(void *object, size_t bytes) {
    LOCK_IF_SHARED;
    /* For all objects together. It is far below what would overflow any sum. */
    const size_t external_max = (size_t)1 << 48;
    gc_heap *const heap = heap_for_call("gc_set_external");
    if (!heap) {
        return GC_ERR_NO_HEAP;
    }
    node *const owner = object_argument(heap, "gc_set_external", "object", object);
    if (!owner) {
        return GC_ERR_POINTER;
    }
    if (bytes > external_max -
                    (heap->graph.space.pages.external_bytes - note_external(&heap->graph.metadata, owner))) {
        return report(&heap->graph.errors, GC_ERR_NO_MEMORY, "gc_set_external",
                      "%zu bytes is past the limit of 256 TiB of external bytes for one heap", bytes);
    }
    return object_set_external(heap, owner, bytes) ? GC_OK
                                                   : report_no_memory(heap, "gc_set_external", "a note");
}
