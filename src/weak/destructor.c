#include "weak/destructor.h"

#include "graph/payload.h"
#include "memory/poison.h"
#include "mutator/release.h"
#include "mutator/slot.h"

void destructors_init(destructor_state *destructors, graph_state *graph) {
    destructors->graph = graph;
}

void destructors_mark_slots(destructor_state *destructors, bool on) {
    destructors->marks_slots = on;
}

bool destructor_set(destructor_state *destructors, node *object, gc_finalizer function) {
    if (!function) {
        node_clear(object, NODE_DESTRUCTOR);
        return true;
    }
    return block_annex(&destructors->graph->space.pools, block_of(object), ANNEX_DESTRUCTORS) &&
           destructor_set_quickly(object, function);
}

ALWAYS_INLINE void finish(destructor_state *destructors, nursery_state *nursery, node *dead) {
    const block *const home = block_of(dead);
    destructors->running = NULL;
    if (!release_payload(nursery, dead)) {
        return;
    }
    /* No sweep looks at a frozen block, so its cells must not be used again. */
    if (UNLIKELY(home->is_frozen)) {
        pool_give(&destructors->graph->space.pools, dead);
    } else {
        nursery_recycle(nursery, home->size_class, dead);
    }
}

void destructor_stop_running(destructor_state *destructors, mutator_state *mutator) {
    guards_note_destroyed(&mutator->guards, (extent){0});
    if (destructors->running) {
        finish(destructors, &mutator->nursery, destructors->running);
    }
}

ALWAYS_INLINE void call(const destructor_state *destructors, mutator_state *mutator, const node *object) {
    const space_state *const space = &destructors->graph->space;
    const block *const home = block_of(object);
    extent payload = UNLIKELY(node_has(object, NODE_REMOTE))
                         ? payload_extent(space, object)
                         : (extent){(void *)((uintptr_t)object + sizeof(node)),
                                    mutator->nursery.cell_size[home->size_class] - sizeof(node)};
    if (UNLIKELY(poison_is_watched())) {
        payload.capacity = node_is_dead(object) ? payload.capacity - object->links[DEAD_SLACK_SLOT].bits
                                                : payload_size(&mutator->graph->payloads, object);
    }
    guards_note_destroyed(&mutator->guards, payload);
    if (UNLIKELY(destructors->marks_slots)) {
        slots_mark_dead(&space->map, payload);
    }
    (*destructor_place(home->annexes[ANNEX_DESTRUCTORS], object, home->size_class))(payload.address);
}

size_t destructors_run(destructor_state *destructors, mutator_state *mutator, size_t most) {
    const size_t count = min_size(most, destructors->waiting);
    for (size_t left = count; left > 0; left--) {
        node *const dead = destructors->first;
        destructors->first = node_at(&destructors->graph->space, dead->links[0]);
        destructors->waiting--;
        destructors->running = dead;
        call(destructors, mutator, dead);
        finish(destructors, &mutator->nursery, dead);
    }
    return count;
}

/* The guard keeps the place of the walk, should a destructor collect. */
size_t destructors_run_living(destructor_state *destructors, mutator_state *mutator) {
    const chunk_state *const chunks = &destructors->graph->space.pages.runs.chunks;
    size_t count = 0;
    for (const block *home = NULL; (home = node_block_after(chunks, home));) {
        for (node *next = NULL; home->annexes[ANNEX_DESTRUCTORS] && (next = block_node_after(home, next));) {
            if (node_has(next, NODE_DESTRUCTOR)) {
                guard_set(&mutator->guards, GUARD_FINALIZING, next);
                node_clear(next, NODE_DESTRUCTOR);
                call(destructors, mutator, next);
                guards_note_destroyed(&mutator->guards, (extent){0});
                count++;
            }
        }
    }
    return count;
}
