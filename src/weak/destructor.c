#include "weak/destructor.h"

#include "graph/payload.h"
#include "memory/system.h"
#include "mutator/mutator.h"

bool destructor_set(space_state *space, node *object, gc_finalizer function) {
    if (!function) {
        node_clear(object, NODE_DESTRUCTOR);
        return true;
    }
    if (!block_metadata(space, block_of(object), METADATA_DESTRUCTORS, ESSENTIAL)) {
        return false;
    }
    destructor_set_at(destructor_place_of(object), object, function);
    return true;
}

/* Frees an object whose destructor has run. */
ALWAYS_INLINE void finish(destructor_state *destructors, nursery_state *nursery, node *dead) {
    destructors->running = NULL;
    release_node(nursery, dead);
}

/* Those that an exception has kept from running go back into the queue. */
static void end_batch(destructor_state *destructors, mutator_state *caller) {
    guards_note_destroyed(&caller->guards, (extent){0});
    for (size_t i = 0; i < destructors->batch_length; i++) {
        node *const dead = destructors->batch[i].dead;
        if (i < destructors->batch_started) {
            finish(destructors, &caller->nursery, dead);
        } else {
            const size_t slack = dead->links[DEAD_SLACK_LINK].bits;
            destructor_enqueue(destructors, dead);
            destructor_note_slack(dead, slack);
        }
    }
    destructors->batch_length = destructors->batch_started = 0;
}

void destructor_stop_running(destructor_state *destructors, mutator_state *mutator) {
    guards_note_destroyed(&mutator->guards, (extent){0});
    if (mutator->caller) {
        end_batch(destructors, mutator->caller);
    }
    if (destructors->running) {
        finish(destructors, &mutator->nursery, destructors->running);
    }
}

/* Reads all that the call needs from the heap, so that the call itself needs no lock. */
ALWAYS_INLINE destructor_call prepare(const mutator_state *mutator, bool marks_slots, node *object) {
    const space_state *const space = &mutator->graph->space;
    const block *const home = block_of(object);
    extent payload = UNLIKELY(node_has(object, NODE_REMOTE))
                         ? payload_extent(space, object)
                         : (extent){(void *)((uintptr_t)object + sizeof(node)),
                                    mutator->exposed.cell_size[home->size_class] - sizeof(node)};
    if (UNLIKELY(poison_is_watched())) {
        payload.capacity = node_is_dead(object) ? payload.capacity - object->links[DEAD_SLACK_LINK].bits
                                                : payload_size(&mutator->graph->payloads, object);
    }

    if (UNLIKELY(marks_slots)) {
        slots_mark_dead(space_map(space), payload);
    }
    const gc_finalizer *const functions = home->metadata[METADATA_DESTRUCTORS];
    return (destructor_call){object, functions[cell_index(id_of(object), home->size_class)], payload};
}

ALWAYS_INLINE void call(guard_state *guards, destructor_call prepared) {
    guards_note_destroyed(guards, prepared.payload);
    prepared.function(prepared.payload.address);
}

ALWAYS_INLINE node *dequeue(destructor_state *destructors, const mutator_state *mutator) {
    node *const dead = destructors->first;
    destructors->first = node_at(&mutator->graph->space, dead->links[0]);
    destructors->waiting--;
    return dead;
}

/* Only the thread that runs destructors writes the count. */
static void note_finished(destructor_state *destructors, size_t count) {
    atomic_store_explicit(&destructors->finished, destructors_finished(destructors) + count,
                          memory_order_relaxed);
}

/* A shared heap runs destructors without its lock, and frees their objects once it has that again. Any other
 * heap frees each object at once, while it is still cached. */
static void run_batch(destructor_state *destructors, mutator_state *mutator, bool marks_slots,
                      size_t length) {
    mutator_state *const caller = mutator->caller;
    for (; destructors->batch_length < length; destructors->batch_length++) {
        destructors->batch[destructors->batch_length] =
            prepare(mutator, marks_slots, dequeue(destructors, mutator));
    }

    mutator->sharing->unlock();
    while (destructors->batch_started < length) {
        call(&caller->guards, destructors->batch[destructors->batch_started++]);
        note_finished(destructors, 1);
    }
    mutator->sharing->relock(mutator->heap);
    destructor_stop_running(destructors, mutator);
}

size_t destructors_run(destructor_state *destructors, mutator_state *mutator, bool marks_slots, size_t most) {
    const size_t count = min_size(most, destructors->waiting);
    if (mutator->sharing) {
        for (size_t ran = 0; ran < count; ran += DESTRUCTOR_BATCH_MAX) {
            run_batch(destructors, mutator, marks_slots, min_size(count - ran, DESTRUCTOR_BATCH_MAX));
        }
        return count;
    }
    for (size_t left = count; left > 0; left--) {
        node *const dead = dequeue(destructors, mutator);
        destructors->running = dead;
        call(&mutator->guards, prepare(mutator, marks_slots, dead));
        finish(destructors, &mutator->nursery, dead);
    }
    note_finished(destructors, count);
    return count;
}

/* The guard keeps the place of the walk, should a destructor collect. */
size_t destructors_run_living(mutator_state *mutator, bool marks_slots) {
    const chunk_state *const chunks = &mutator->graph->space.pages.runs.chunks;
    size_t count = 0;
    for (const block *home = NULL; (home = chunks_block_after(chunks, home));) {
        for (node *next = NULL;
             home->metadata[METADATA_DESTRUCTORS] && (next = block_node_after(home, next));) {
            if (node_has(next, NODE_DESTRUCTOR)) {
                guard_set(&mutator->guards, mutator->graph, GUARD_FINALIZING, next);
                node_clear(next, NODE_DESTRUCTOR);
                call(&mutator->guards, prepare(mutator, marks_slots, next));
                guards_note_destroyed(&mutator->guards, (extent){0});
                count++;
            }
        }
    }
    return count;
}
