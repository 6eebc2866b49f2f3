#include "mutator/lease.h"

#include <string.h>

enum {
    /* Half of them are for the children of the others. */
    LEASED_HOLDS_MAX = 2048,
    /* More would only be given back under the lock. */
    SURPLUS_CELLS_MAX = 256
};

static node **holds_for_lock(const lease_state *lease) {
    return lease->holds.nodes + lease->holds.capacity - lease->holds_for_lock;
}

/* Whether a node with this state and one hold is freed by just erasing it. */
ALWAYS_INLINE bool is_simple_to_free(const node *subject, uint32_t state) {
    return (state & ~(node_flags)(NODE_TYPED | NODE_SOLE)) == (NODE_COUNT_ONE | NODE_OLD | NODE_PLAIN) &&
           (!(state & NODE_TYPED) || fields_are_mapped(subject));
}

/* ---- Freeing. */

/* Puts the holds on the node's children at `top`, with the first on top, and returns the new top. NULL if a
 * field leads to anything but a plain node. Finding that would mean reading what gc_realloc may be moving on
 * another thread, whose program knows nothing of this dead parent. */
ALWAYS_INLINE node **push_children(const space_state *space, node **top, const node *dead) {
    if (!node_has(dead, NODE_TYPED)) {
        FOR_EACH_CHILD (child, space, dead, CHILDREN_INLINE_REVERSED) {
            *top++ = child.target;
        }
        return top;
    }
    for (size_t left = fields_bits(dead); left; left = child_walk_after(CHILDREN_MAPPED_REVERSED, left)) {
        const void *const value = ((const void *const *)(dead + 1))[highest_bit(left)];
        if (field_has_plain_child(space, value)) {
            *top++ = node_before(value);
        } else if (UNLIKELY(!address_is_foreign(space_map(space), value))) {
            return NULL;
        }
    }
    return top;
}

/* A loose field may have led to a node that it has no hold on. The heap notes such fields before that node
 * can be made, and by the acquire this thread then sees the note. */
ALWAYS_INLINE bool dies_with_hold(const graph_state *graph, const node *held) {
    const uint32_t state = node_state_acquire(held);
    return state & NODE_SOLE && is_simple_to_free(held, state) && !graph_has_loose_fields(graph);
}

/* Dead nodes were last used long ago, so their cache misses are made to overlap. */
ALWAYS_INLINE void prefetch_children_of_sole(const space_state *space, const node *later) {
    const uint32_t state = node_state(later);
    if (!(state & NODE_SOLE) || !is_simple_to_free(later, state)) {
        return;
    }
    if (!(state & NODE_TYPED)) {
        links_prefetch_children(space, later);
    } else if (fields_bits(later)) {
        __builtin_prefetch(node_before(((const void *const *)(later + 1))[lowest_bit(fields_bits(later))]),
                           1);
    }
}

/* It goes depth first, so that objects which are made together get cells that lie together.
 *
 * The lock's holder may be changing a node without NODE_SOLE, of which this reads only the state. All writes
 * to one with the flag came before the end of an epoch, and the thread has had the lock since. */
work_units lease_free(lease_state *lease, nursery_state *nursery, work_units budget) {
    enum { FETCHED_AHEAD = 12 };
    const graph_state *const graph = nursery->graph;
    node **const bottom = lease->holds.nodes;
    node **top = bottom + lease->holds.count;
    node **fetched = top;
    node **lowest = top;
    node **for_lock = holds_for_lock(lease);
    const size_t wanted = lease->wanted_bytes;
    cell_tally freed = {0};
    size_t surplus = 0;
    while (top > bottom && for_lock - top > GENGC_MAPPED_WORDS && freed.bytes < wanted &&
           freed.objects * COST_CHASED < budget && surplus < SURPLUS_CELLS_MAX) {
        while (fetched > bottom && top - fetched < FETCHED_AHEAD) {
            prefetch_children_of_sole(&graph->space, *--fetched);
        }
        node *const held = *--top;
        lowest = top < lowest ? top : lowest;
        interleave();
        node **const above_children =
            dies_with_hold(graph, held) ? push_children(&graph->space, top, held) : NULL;
        if (UNLIKELY(!above_children)) {
            *--for_lock = held;
            continue;
        }
        top = above_children;
        const size_class class_index = node_class(&graph->space, held);
        cell_supply *const supply = &nursery->exposed->supplies[class_index];
        freed.objects++;
        freed.bytes += nursery->exposed->cell_size[class_index];
        node_erase(held);
        if (LIKELY(supply_has_room(supply))) {
            supply_add(supply, held);
        } else {
            held->links[0] = id_of(lease->surplus);
            lease->surplus = held;
            surplus++;
        }
    }
    node_vector_set_count(&lease->holds, (size_t)(top - bottom));
    lease->taken_holds = min_size(lease->taken_holds, (size_t)(lowest - bottom));
    lease->recent_holds = min_size(lease->recent_holds, lease->taken_holds);
    lease->holds_for_lock = (size_t)(bottom + lease->holds.capacity - for_lock);
    lease->wanted_bytes = excess(wanted, freed.bytes);
    tally_add(&lease->freed, freed);
    return freed.objects * COST_CHASED;
}

/* ---- Under the lock. */

void lease_begin(lease_state *lease, graph_state *graph) {
    assert(!major_is_under_way(&graph->marks));
    if (!lease->is_held) {
        lease->is_held = true;
        epochs_count_lease(&graph->epochs, 1);
    }
}

static void end_holds(graph_state *graph, node *const *holds, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (hold_of_field_may_end(graph, holds[i])) {
            count_down(graph, holds[i]);
        }
    }
    meter_record(&graph->meter, WORK_CLEANUP, count * COST_COLD);
}

static void end_own_holds(lease_state *lease, graph_state *graph, size_t kept) {
    if (lease->holds.count > kept) {
        end_holds(graph, lease->holds.nodes + kept, lease->holds.count - kept);
        node_vector_set_count(&lease->holds, kept);
        lease->taken_holds = kept;
    }
    lease->recent_holds = 0;
    lease->recent_since = graph->epochs.ended;
}

/* A node whose last hold this is cannot get another, so it may have the flag whatever held it before. */
static void take_hold(void *context, graph_state *graph, node *held) {
    node_vector *const taken = context;
    if (LIKELY(is_simple_to_free(held, held->state))) {
        node_set(held, NODE_SOLE);
        node_vector_push(taken, held);
    } else {
        count_down(graph, held);
    }
}

void lease_take_holds(lease_state *lease, graph_state *graph, size_t count) {
    count = min_size(excess(count, lease->taken_holds),
                     excess(LEASED_HOLDS_MAX / 2, lease->holds.count + lease->holds_for_lock));
    if (count == 0 || !lease->is_held || !graph->epochs.is_reserved ||
        (lease->holds.capacity == 0 && !node_vector_resize(&graph->space, &lease->holds, LEASED_HOLDS_MAX))) {
        return;
    }
    node **const front = lease->holds.nodes;
    const size_t earlier = lease->holds.count;
    node_vector taken = {front, 0, count};
    memmove((void *)(front + count), (const void *)front, earlier * sizeof *front);
    meter_record(&graph->meter, WORK_CLEANUP, holds_take_reserved(graph, count, take_hold, &taken));
    memmove((void *)(front + taken.count), (const void *)(front + count), earlier * sizeof *front);
    node_vector_set_count(&lease->holds, taken.count + earlier);
    lease->taken_holds += taken.count;
    lease->recent_holds += taken.count;
}

/* What has died is of no use to other threads while this one has its holds. So those are ended here once
 * nothing is reserved any more, or if the thread has not got through them in two epochs. */
void lease_hand_over(lease_state *lease, nursery_state *nursery) {
    graph_state *const graph = nursery->graph;
    promotions_enter(graph, lease->promoted);
    usage_remove_early_freed(&graph->usage, lease->freed);
    lease->promoted = (promotions){0};
    lease->freed = (cell_tally){0};
    if (lease->holds_for_lock > 0) {
        end_holds(graph, holds_for_lock(lease), lease->holds_for_lock);
        lease->holds_for_lock = 0;
    }
    if (!graph->epochs.is_reserved || graph_has_loose_fields(graph)) {
        end_own_holds(lease, graph, 0);
    } else if (lease->recent_since + 1 < graph->epochs.ended) {
        end_own_holds(lease, graph, lease->recent_holds);
    }
    while (lease->surplus) {
        node *const cell = lease->surplus;
        lease->surplus = cell->links[0].bits ? node_at(&graph->space, cell->links[0]) : NULL;
        nursery_take_surplus(nursery, cell);
    }
}

void lease_end(lease_state *lease, graph_state *graph) {
    assert(lease->promoted.cells.objects == 0 && lease->holds_for_lock == 0 && !lease->surplus);
    if (lease->is_held) {
        end_own_holds(lease, graph, 0);
        node_vector_resize(&graph->space, &lease->holds, 0);
        lease->is_held = false;
        epochs_count_lease(&graph->epochs, -1);
    }
}
