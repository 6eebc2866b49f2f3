#include "collect/sweep.h"

#include <string.h>

void release_fields_start(sweeper_state *sweeper, gc_heap *heap) {
    *sweeper = (sweeper_state){0};
    runs_keep_empty_chunks(&heap->graph.space.pages.runs, true);
    chunks_start_walk(&heap->graph.space.pages.runs.chunks);
}

/* Goes on from the sweeper's place to the end of the block, or until the budget ends. */
static work_units release_fields_in(sweeper_state *sweeper, graph_state *graph, const block *owner,
                                    work_units budget) {
    node *const cells = (node *)(void *)block_start(owner);
    const size_t step = class_size[owner->size_class] / sizeof(node);
    const size_t first = sweeper->next_cell;
    size_t at = first;
    work_units done = COST_WARM;
    while (at < owner->cell_count && (done + (at - first) / CELLS_PER_UNIT < budget || done == COST_WARM)) {
        const uint64_t taken = block_taken_cells(owner, at / 64) >> at % 64;
        at = taken ? at + lowest_bit(taken) : round_up(at + 1, 64);
        node *const cell = &cells[at * step];
        const bool has_fields =
            taken && !major_keeps(cell) && node_has(cell, NODE_TYPED) && fields_words(cell) > 0;
        done += has_fields ? COST_WARM + release_last_fields(graph, cell, HOLDS_STALE) : 0;
        at += taken && !(has_fields && fields_words(cell) > 0);
    }
    sweeper->next_cell = at;
    return done + (at - first) / CELLS_PER_UNIT;
}

/* A block that has been retired since the last slice had no white node, so any place in it will do. */
work_units release_fields_some(sweeper_state *sweeper, gc_heap *heap, work_units budget) {
    work_units done = 0;
    while (done < budget && heap->graph.usage.has_typed) {
        const block *const owner = sweeper->current;
        if (owner && block_holds_nodes(owner) && !owner->is_frozen &&
            sweeper->next_cell < owner->cell_count) {
            done += release_fields_in(sweeper, &heap->graph, owner, budget - done);
        } else if ((sweeper->current = chunks_next_block(&heap->graph.space.pages.runs.chunks))) {
            sweeper->next_cell = 0;
            done += COST_WARM;
        } else {
            break;
        }
    }
    return done;
}

void sweep_start(sweeper_state *sweeper, gc_heap *heap) {
    space_state *const space = &heap->graph.space;
    *sweeper = (sweeper_state){0};
    pools_start_sweep(space);
    chunks_start_walk(&space->pages.runs.chunks);
}

static size_t orphaned_bytes(const space_state *space, const node *dead) {
    const link_set *const set = links_set(space, dead);
    return (set ? link_set_bytes(set) : 0) + weak_entries_in(dead) * (sizeof(weak_entry) + TABLE_KEY_BYTES);
}

static NEVER_INLINE work_units free_with_attachments(sweeper_state *sweeper, gc_heap *heap, node *dead) {
    sweeper->orphaned_side_bytes += orphaned_bytes(&heap->graph.space, dead);
    work_units done = COST_COLD + frames_release_children(&heap->frames, &heap->graph, dead, HOLDS_STALE);
    if (reclaim_attachments(heap, dead, &done)) {
        pool_give(&heap->graph.space, dead);
    }
    return done;
}

static work_units free_plain(graph_state *graph, node *dead) {
    work_units done = COST_COLD;
    assert(!node_has(dead, NODE_TYPED) || fields_words(dead) == 0);
    if (!node_has(dead, NODE_TYPED)) {
        FOR_EACH_CHILD (child, &graph->space, dead, CHILDREN_INLINE) {
            if (node_is_marked(child.target)) {
                count_forget(graph, child.target);
                done += COST_COLD;
            }
        }
    }
    node_erase(dead);
    pool_give(&graph->space, dead);
    return done;
}

/* Sweeps on from the block's place to the next multiple of 64 cells, or until the budget ends. The place
 * moves on before each cell is freed, because the block may be retired and reused along with its last
 * cell. */
static work_units sweep_word(sweeper_state *sweeper, gc_heap *heap, block *owner, work_units budget) {
    graph_state *const graph = &heap->graph;
    node *const cells = (node *)(void *)block_start(owner);
    const size_class class_index = owner->size_class;
    const size_t step = class_size[class_index] / sizeof(node);
    const size_t place = owner->swept_granules / step;
    const size_t first = place / 64 * 64;
    if (owner->is_frozen || place >= owner->cell_count) {
        block_note_swept(&graph->space, owner);
        return COST_WARM;
    }
    uint64_t dead = 0;
    size_t passed = 0;
    for (uint64_t taken = block_taken_cells(owner, first / 64) & UINT64_MAX << (place - first); taken;
         taken &= taken - 1, passed++) {
        dead |= major_keeps(&cells[(first + lowest_bit(taken)) * step]) ? 0 : taken & -taken;
    }
    work_units done = COST_WARM + passed / CELLS_PER_UNIT;
    const size_t end = min_size(first + 64, owner->cell_count) * step;
    const size_t old_bytes = graph->usage.old_bytes;
    const node_flags to_reclaim = flags_to_reclaim(heap);
    size_t freed = 0;
    block_note_swept_to(owner, end);
    for (; dead && (freed == 0 || done < budget); freed++) {
        node *const next = &cells[(first + lowest_bit(dead)) * step];
        dead &= dead - 1;
        block_note_swept_to(owner, dead ? (first + lowest_bit(dead)) * step : end);
        done += UNLIKELY(node_has(next, to_reclaim)) ? free_with_attachments(sweeper, heap, next)
                                                     : free_plain(graph, next);
    }
    usage_remove_swept(&graph->usage, cells_of_class(freed, class_index));
    sweeper->swept_bytes += old_bytes - graph->usage.old_bytes;
    return done;
}

/* The block may have been retired since the last slice, and perhaps taken again. */
static bool needs_sweep(const space_state *space, const block *owner) {
    return owner && block_holds_nodes(owner) && !block_is_swept(space, owner);
}

/* Stale frames have to be released within this phase, while the marks still show which of their members
 * live. */
work_units sweep_some(sweeper_state *sweeper, gc_heap *heap, work_units budget) {
    space_state *const space = &heap->graph.space;
    work_units done = 0;
    while (done < budget) {
        if (heap->frames.stale.first) {
            done += frames_release(&heap->frames, &heap->graph, HOLDS_STALE, budget - done);
        } else if (weak_has_garbage(&heap->weak)) {
            done += weak_purge(&heap->weak, budget - done);
        } else if (needs_sweep(space, sweeper->current)) {
            done += sweep_word(sweeper, heap, sweeper->current, budget - done);
        } else if ((sweeper->current = chunks_next_block(&space->pages.runs.chunks))) {
            done += COST_WARM;
        } else {
            break;
        }
    }
    return done;
}

void tidy_start(sweeper_state *sweeper, gc_heap *heap) {
    run_state *const runs = &heap->graph.space.pages.runs;
    assert(!heap->frames.stale.first);
    runs_keep_empty_chunks(runs, false);
    chunks_start_walk(&runs->chunks);
    sweeper->tidied_classes = 0;
}

work_units tidy_some(sweeper_state *sweeper, gc_heap *heap, work_units budget) {
    work_units done = 0;
    for (chunk *home; done < budget && (home = chunks_next_chunk(&heap->graph.space.pages.runs.chunks));) {
        memset(home->marks, 0, sizeof home->marks);
        done += COST_CLEAR_MARKS;
    }
    return done + nursery_empty(&heap->mutator.nursery, &sweeper->tidied_classes, excess(budget, done));
}
