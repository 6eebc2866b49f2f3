#include "api/allocate.h"

#include "api/sampling.h"
#include "mutator/charge.h"
#include "mutator/remote.h"

#include <string.h>

/* No payload moves to save less than this. */
enum { SHRINK_BYTES_MIN = 64 };

/* Tells a sanitizer that the program may touch `size` bytes of the payload and no more. The first `kept` of
 * them stay as they are. */
static void expose(const space_state *space, const node *object, size_t kept, size_t size, bool zeroed) {
    const extent place = payload_extent(space, object);
    char *const bytes = place.address;
    poison_allow(bytes + kept, excess(size, kept));
    if (!zeroed) {
        poison_allow_unset(bytes + kept, excess(size, kept));
    }
    poison_forbid(bytes + size, place.capacity - size);
}

static page_request request_for(size_t size, size_t alignment, bool zeroed) {
    return (page_request){.size = size + payload_redzone(),
                          .alignment = (uint32_t)alignment,
                          .need = REFUSABLE,
                          .zeroed = zeroed};
}

static node *new_node(gc_heap *heap, size_class class_index) {
    if (is_shared(heap)) {
        return nursery_new_young(nursery_of(heap), class_index, heap->mutator.caller->young_state);
    }
    nursery_state *const nursery = &heap->mutator.nursery;
    return is_incremental(heap) ? nursery_new_old(nursery, class_index)
                                : nursery_new_young(nursery, class_index, NODE_PLAIN);
}

static node *try_inline(gc_heap *heap, allocation request) {
    const size_class class_index = class_of_payload(request.size + payload_redzone());
    node *const fresh = new_node(heap, class_index);
    if (fresh && request.zeroed) {
        const size_t capacity = class_size[class_index] - sizeof *fresh;
        poison_allow(fresh + 1, capacity);
        memset(fresh + 1, 0, capacity);
    }
    return fresh;
}

static node *try_remote(gc_heap *heap, allocation request) {
    nursery_state *const nursery = nursery_of(heap);
    const remote_payload remote =
        remote_take(nursery, request_for(request.size, request.alignment, request.zeroed));
    if (!remote.address) {
        return NULL;
    }
    node *const fresh = new_node(heap, class_of_payload(sizeof remote));
    if (!fresh) {
        remote_give(nursery, remote);
        return NULL;
    }
    payload_move(&heap->graph.payloads, fresh, remote);
    charge_side_record(&heap->mutator, fresh, remote_cost(remote));
    return fresh;
}

/* If a later step fails, the node is simply left. Nothing holds it, so a collection will free it. */
static node *try_new(gc_heap *heap, allocation request) {
    graph_state *const graph = &heap->graph;
    if (!pages_admit(&graph->space.pages, 0)) {
        return NULL;
    }
    const bool is_inline =
        request.size + payload_redzone() <= SMALL_PAYLOAD_MAX && request.alignment <= GRANULE_SIZE;
    node *const fresh = is_inline ? try_inline(heap, request) : try_remote(heap, request);
    if (fresh && keeps_labels(heap)) {
        object_label_new(heap, fresh, request.made);
    }
    if (fresh && poison_is_watched()) {
        expose(&graph->space, fresh, 0, request.size, request.zeroed);
        return payload_set_exact_size(&graph->payloads, fresh, request.size) ? fresh : NULL;
    }
    return fresh;
}

/* `verify` searches payloads for pointers, and must not find those that an earlier object left there. */
static bool zeroes_everything(const gc_heap *heap) {
    return option_of(heap, GC_OPT_VERIFY) != 0;
}

node *object_new(gc_heap *heap, allocation request, double *weight) {
    request.zeroed |= zeroes_everything(heap);
    heap_forget_move(heap);
    scheduler_before_allocation(heap, request.arguments, request.size);
    node *fresh = try_new(heap, request);
    for (effort how_hard = EFFORT_MINOR; !fresh && how_hard < EFFORT_COUNT; how_hard++) {
        scheduler_make_room(heap, request.arguments, request.size, how_hard);
        fresh = try_new(heap, request);
    }
    /* `verify` has to see an object before it is freed, and it sees no minor of a member's. */
    if (fresh && is_shared(heap) && (is_incremental(heap) || option_of(heap, GC_OPT_VERIFY))) {
        node_admit(&heap->graph, fresh);
    }
    const size_t taken = fresh ? sizeof *fresh + payload_extent(&heap->graph.space, fresh).capacity : 0;
    *weight = sample_weight(heap, taken);
    scheduler_after_allocation(heap, taken);
    return fresh;
}

/* A stale pointer is caught only if its payload has moved, and `verify` needs what a payload gains to be
 * zeros. */
static bool try_without_copy(gc_heap *heap, node *object, page_request request) {
    graph_state *const graph = &heap->graph;
    if (!node_has(object, NODE_REMOTE) || graph->quarantine.is_on || request.zeroed) {
        return false;
    }
    const remote_payload before = payload_remote(&graph->space, object);
    const remote_payload resized = remote_resize(&heap->mutator.nursery, before, request);
    if (resized.address) {
        payload_move(&graph->payloads, object, resized);
    }
    if (resized.address && resized.address != before.address) {
        remote_withhold(mutator_of_call(&heap->mutator), object, before, true);
    }
    return resized.address != NULL;
}

static bool try_with_copy(gc_heap *heap, node *object, page_request request) {
    graph_state *const graph = &heap->graph;
    const remote_payload remote = remote_take(nursery_of(heap), request);
    if (!remote.address) {
        return false;
    }
    const bool was_remote = node_has(object, NODE_REMOTE);
    const remote_payload left =
        was_remote ? payload_remote(&graph->space, object)
                   : (remote_payload){.address = object + 1,
                                      .capacity = (uint32_t)payload_extent(&graph->space, object).capacity};
    memcpy(remote.address, left.address, min_size(request.size, payload_size(&graph->payloads, object)));
    payload_move(&graph->payloads, object, remote);
    charge_side_record(&heap->mutator, object,
                       excess(remote_cost(remote), was_remote ? remote_cost(left) : 0));
    remote_withhold(mutator_of_call(&heap->mutator), object, left, false);
    return true;
}

/* A payload that grows in small steps gets an eighth more each time, so that all its moves together take
 * linear time. Near a limit it does without. */
static bool try_move(gc_heap *heap, node *object, page_request request) {
    const size_t capacity = payload_extent(&heap->graph.space, object).capacity;
    page_request ample = request;
    ample.size = capacity + capacity / 8;
    if (request.size > capacity && request.size < ample.size &&
        (try_without_copy(heap, object, ample) || try_with_copy(heap, object, ample))) {
        return true;
    }
    return try_without_copy(heap, object, request) || try_with_copy(heap, object, request);
}

/* A payload stays as it is while it fits, unless it is remote and enough would be saved. A piece can shrink
 * without a copy, so for it that is less. */
static bool can_stay(const space_state *space, const node *object, page_request request) {
    const size_t capacity = payload_extent(space, object).capacity;
    if (request.size > capacity || !node_has(object, NODE_REMOTE)) {
        return request.size <= capacity;
    }
    const size_t saved = excess(capacity, remote_capacity(request));
    return saved < SHRINK_BYTES_MIN || saved <= capacity / (payload_remote(space, object).is_medium ? 4 : 8);
}

bool object_resize(gc_heap *heap, node *object, size_t size, const void *site) {
    graph_state *const graph = &heap->graph;
    if (size == 0) {
        return true;
    }
    const size_t size_before = payload_size(&graph->payloads, object);
    const page_request request =
        request_for(size, payload_alignment(&graph->space, object), zeroes_everything(heap));
    if (!can_stay(&graph->space, object, request)) {
        const size_t capacity_before = payload_extent(&graph->space, object).capacity;
        const size_t held_before = payload_beyond_cell(&graph->payloads, object);
        heap_forget_move(heap);
        scheduler_before_allocation(heap, (kept_nodes){.first = object}, size);
        bool moved = try_move(heap, object, request);
        for (effort how_hard = EFFORT_MINOR; !moved && size > size_before && how_hard < EFFORT_COUNT;
             how_hard++) {
            scheduler_make_room(heap, (kept_nodes){.first = object}, size, how_hard);
            moved = try_move(heap, object, request);
        }
        const size_t taken = excess(payload_beyond_cell(&graph->payloads, object), held_before);
        sample_resized_object(heap, object, sample_weight(heap, taken), capacity_before, site);
        scheduler_after_allocation(heap, taken);
        /* An object that was to shrink can do so where it is. */
        if (!moved) {
            return size <= size_before;
        }
    }
    if (poison_is_watched()) {
        expose(&graph->space, object, size_before, size, zeroes_everything(heap));
        payload_set_exact_size(&graph->payloads, object, size);
        if (zeroes_everything(heap)) {
            memset((char *)payload_of(&graph->space, object) + min_size(size_before, size), 0,
                   excess(size, size_before));
        }
    }
    return true;
}

bool object_set_external(gc_heap *heap, node *object, size_t bytes) {
    const size_t growth = excess(bytes, note_external(&heap->graph.metadata, object));
    charge_side_record(&heap->mutator, object, COST_TABLE);
    if (!note_set_external(&heap->graph.metadata, &heap->graph.usage, object, bytes)) {
        return false;
    }
    scheduler_after_external(heap, growth);
    return true;
}

void object_set_label(gc_heap *heap, node *object, label given) {
    const bool was_noted = node_has(object, NODE_NOTED);
    heap_flush_labels(heap);
    label_set(&heap->graph.metadata, object, given);
    if (!was_noted && node_has(object, NODE_NOTED)) {
        charge_side_record(&heap->mutator, object, COST_TABLE);
    }
}

/* With a quarantine, dead nodes need their labels too. */
void object_label_new(gc_heap *heap, node *fresh, label made) {
    if (is_shared(heap) || is_incremental(heap) || heap->graph.quarantine.is_on ||
        !label_log_add(&heap->new_labels, fresh, label_word_for(&heap->graph.metadata, made))) {
        object_set_label(heap, fresh, made);
    }
}
