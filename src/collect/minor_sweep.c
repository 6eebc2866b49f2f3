#include "collect/minor_sweep.h"

#include "collect/reclaim.h"

/* Moves the cells of the dead to the front of the supply's array, as nursery_restart_supply asks. */
static NEVER_INLINE work_units sweep_new_nodes(gc_heap *heap, size_class class_index) {
    const cell_supply *const supply = &heap->mutator.nursery.supplies[class_index];
    const node_flags to_reclaim = flags_to_reclaim(heap);
    const node_flags not_simply_dead = NODE_OLD | NODE_REMEMBERED | to_reclaim;
    node **const end = supply->next;
    node **dead_end = supply->begin;
    size_t survivors = 0;
    work_units done = supply_new_nodes(supply) / CELLS_PER_UNIT;
    for (node **cell = supply->begin; cell < end;) {
        /* Both the dead and the survivors come in runs, so each kind of run has a short loop of its own. */
        for (; cell < end && !node_has(*cell, not_simply_dead); cell++) {
            node_erase(*cell);
            *dead_end++ = *cell;
        }
        node **const run_start = cell;
        while (cell < end && is_reached(*cell)) {
            cell++;
        }
        survivors += (size_t)(cell - run_start);
        /* In C++ most objects have a destructor and nothing else. */
        for (; cell < end && ((*cell)->state & not_simply_dead) == NODE_DESTRUCTOR; cell++) {
            destructor_enqueue(&heap->finalizers.destructors, *cell);
        }
        if (cell < end && !is_reached(*cell) && node_has(*cell, to_reclaim)) {
            *dead_end = *cell++;
            dead_end += reclaim_attachments(heap, *dead_end, &done);
        }
    }
    nursery_restart_supply(&heap->mutator.nursery, class_index, (size_t)(dead_end - supply->begin));
    usage_add_cells(&heap->graph.usage, cells_of_class(survivors, class_index));
    return done;
}

static work_units sweep_aged_nodes(gc_heap *heap) {
    nursery_state *const nursery = &heap->mutator.nursery;
    work_units done = nursery->aged.count * COST_WARM;
    for (size_t i = 0; i < nursery->aged.count; i++) {
        node *const young = nursery->aged.nodes[i];
        if (!is_reached(young)) {
            const size_class class_index = node_class(&heap->graph.space, young);
            usage_remove_cells(&heap->graph.usage, cells_of_class(1, class_index));
            if (reclaim_attachments(heap, young, &done)) {
                nursery_recycle(nursery, class_index, young);
            }
        }
    }
    return done;
}

work_units minor_sweep(gc_heap *heap) {
    work_units done = 0;
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        if (supply_new_nodes(&heap->mutator.nursery.supplies[class_index]) > 0) {
            done += sweep_new_nodes(heap, class_index);
        }
    }
    return done + sweep_aged_nodes(heap);
}
