#include "api/allocate.h"

#include "mutator/charge.h"

#include <string.h>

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

/* The address is NULL without memory. */
static extent alloc_remote(space_state *space, size_t size, bool zeroed) {
    const size_t padded = size + payload_redzone();
    return (extent){space_alloc_raw(space, padded, REFUSABLE, zeroed), space_capacity(padded)};
}

static node *new_node(gc_heap *heap, size_class class_index) {
    nursery_state *const nursery = &heap->mutator.nursery;
    return is_incremental(heap) ? nursery_new_old(nursery, class_index)
                                : nursery_new_young(nursery, class_index);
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
    graph_state *const graph = &heap->graph;
    const extent remote = alloc_remote(&graph->space, request.size, request.zeroed);
    if (!remote.address) {
        return NULL;
    }
    node *const fresh = new_node(heap, class_of_payload(sizeof remote));
    meter_charge(&graph->meter, COST_RECORD);
    if (!fresh || !payload_move(&graph->payloads, fresh, remote)) {
        space_free_raw(&graph->space, remote.address, remote.capacity);
        return NULL;
    }
    return fresh;
}

/* If a later step fails, the node is simply left. Nothing holds it, so a collection will free it. */
static node *try_new(gc_heap *heap, allocation request) {
    graph_state *const graph = &heap->graph;
    if (!pages_admit(&graph->space.pages, 0)) {
        return NULL;
    }
    node *const fresh = request.size + payload_redzone() > SMALL_PAYLOAD_MAX ? try_remote(heap, request)
                                                                             : try_inline(heap, request);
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

node *object_new(gc_heap *heap, allocation request) {
    request.zeroed |= zeroes_everything(heap);
    scheduler_before_allocation(heap, request.arguments, request.size);
    node *fresh = try_new(heap, request);
    for (effort how_hard = EFFORT_MINOR; !fresh && how_hard < EFFORT_COUNT; how_hard++) {
        scheduler_make_room(heap, request.arguments, request.size, how_hard);
        fresh = try_new(heap, request);
    }
    scheduler_after_allocation(
        heap, fresh ? sizeof *fresh + payload_extent(&heap->graph.space, fresh).capacity : 0);
    return fresh;
}

static bool try_move(gc_heap *heap, node *object, size_t size) {
    graph_state *const graph = &heap->graph;
    const extent remote = alloc_remote(&graph->space, size, zeroes_everything(heap));
    if (!remote.address) {
        return false;
    }
    memcpy(remote.address, payload_of(&graph->space, object),
           min_size(size, payload_size(&graph->payloads, object)));
    charge_side_record(&heap->mutator, object, node_has(object, NODE_REMOTE) ? 0 : COST_RECORD);
    if (!payload_move(&graph->payloads, object, remote)) {
        space_free_raw(&graph->space, remote.address, remote.capacity);
        return false;
    }
    return true;
}

/* A payload stays where it is while it fits, unless it is remote, not tiny, and would be over three quarters
 * empty. */
static bool can_stay(const space_state *space, const node *object, size_t size) {
    const size_t capacity = payload_extent(space, object).capacity;
    return size + payload_redzone() <= capacity &&
           (!node_has(object, NODE_REMOTE) || capacity <= 256 || size >= capacity / 4);
}

bool object_resize(gc_heap *heap, node *object, size_t size) {
    graph_state *const graph = &heap->graph;
    if (size == 0) {
        return true;
    }
    const size_t size_before = payload_size(&graph->payloads, object);
    if (!can_stay(&graph->space, object, size)) {
        scheduler_before_allocation(heap, (arguments){.first = object}, size);
        bool moved = try_move(heap, object, size);
        for (effort how_hard = EFFORT_MINOR; !moved && size > size_before && how_hard < EFFORT_COUNT;
             how_hard++) {
            scheduler_make_room(heap, (arguments){.first = object}, size, how_hard);
            moved = try_move(heap, object, size);
        }
        scheduler_after_allocation(heap, moved ? payload_extent(&graph->space, object).capacity : 0);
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
    const size_t growth = excess(bytes, note_external(&heap->graph.notes, object));
    charge_side_record(&heap->mutator, object, COST_TABLE);
    if (!note_set_external(&heap->graph.notes, object, bytes)) {
        return false;
    }
    scheduler_after_external(heap, growth);
    return true;
}

void object_set_label(gc_heap *heap, node *object, label given) {
    charge_side_record(&heap->mutator, object, node_has(object, NODE_NOTED) ? 0 : COST_TABLE);
    note_set_label(&heap->graph.notes, object, given);
}
