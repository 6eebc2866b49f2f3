#include "collect/mark.h"

/* Gray nodes are fetched in groups of this many, so that their cache misses overlap. */
enum { PREFETCHED = 16 };

void marker_init(marker_state *marker, gc_heap *heap) {
    wide_init(&marker->wide, heap);
}

static NEVER_INLINE work_units scan_any(marker_state *marker, gc_heap *heap, const node *subject) {
    graph_state *const graph = &heap->graph;
    if (!node_is_promoted(subject) || node_has(subject, NODE_FROZEN)) {
        return 0;
    }
    link_batch batch;
    links_next(&graph->space, subject, &(link_cursor){0}, &batch);
    work_units done = shade_batch(graph, &batch);
    done += node_has(subject, NODE_SPILLED) ? COST_COLD : 0;
    return done + (is_wide(&graph->space, subject) ? wide_add(&marker->wide, heap, subject) : 0);
}

/* Whether two nodes lie in the same 4 KiB. The second and its mark bit are then most likely cached, and cost
 * less. */
ALWAYS_INLINE bool are_neighbours(cell_id left, cell_id right) {
    return (left.bits ^ right.bits) < 4096 / GRANULE_SIZE;
}

/* The work that it returns leaves out fetching the node itself. */
ALWAYS_INLINE work_units scan(marker_state *marker, gc_heap *heap, const node *subject) {
    const node_flags unusual =
        NODE_FROZEN | NODE_SPILLED | NODE_WEAK_VALUE | NODE_WEAK_KEY | NODE_CONTAINER | NODE_PENDING;
    if (UNLIKELY((node_state(subject) & (NODE_OLD | unusual)) != NODE_OLD)) {
        return scan_any(marker, heap, subject);
    }
    work_units done = 0;
    for (size_t slot = 0; slot < INLINE_LINKS; slot++) {
        if (subject->links[slot].bits) {
            shade(&heap->graph.marks, node_at(&heap->graph.space, subject->links[slot]));
            done += are_neighbours(id_of(subject), subject->links[slot]) ? 0 : COST_SHADE;
        }
    }
    return done;
}

/* About what a node's spill and side records take. Tables are shared and partly empty, so these are usual
 * sizes. */
static size_t side_bytes_of(const space_state *space, const node *subject) {
    enum { ARRAY_LINK_BYTES = 8, RECORD_BYTES = 96, WEAK_ENTRY_BYTES = 2 * RECORD_BYTES };
    const link_set *const set = links_set(space, subject);
    size_t bytes =
        set ? link_set_bytes(set) : excess(links_count(space, subject), INLINE_LINKS) * ARRAY_LINK_BYTES;
    bytes += node_has(subject, NODE_NOTED) ? TABLE_KEY_BYTES : 0;
    bytes += node_has(subject, NODE_FINALIZER) ? RECORD_BYTES : 0;
    bytes += node_has(subject, NODE_WEAK_KEY) ? WEAK_ENTRY_BYTES : 0;
    return bytes + weak_entries_in(subject) * WEAK_ENTRY_BYTES;
}

static NEVER_INLINE void count_revived(marker_state *marker, const graph_state *graph,
                                       const node *const *group, size_t count) {
    for (const node *const *next = group; next < group + count; next++) {
        if (node_is_promoted(*next)) {
            marker->revived_bytes +=
                node_cell_size(&graph->space, *next) + payload_beyond_cell(&graph->payloads, *next);
            marker->revived_side_bytes += side_bytes_of(&graph->space, *next);
        }
    }
}

/* This is the hot loop. A gray node may have been freed since it was shaded, so its cell is checked before it
 * is read. */
static work_units scan_gray(marker_state *marker, gc_heap *heap, work_units budget) {
    graph_state *const graph = &heap->graph;
    work_units done = 0;
    cell_id previous = {0};
    while (done < budget && marks_have_gray(&graph->marks)) {
        const node *group[PREFETCHED];
        const size_t most = min_size(PREFETCHED, 1 + (budget - done) / COST_COLD);
        size_t count = 0;
        for (size_t taken = 0; taken < most && marks_have_gray(&graph->marks); taken++) {
            const cell_id id = marks_take_gray(&graph->marks);
            done += are_neighbours(id, previous) ? 2 * COST_WARM : COST_COLD;
            previous = id;
            if (LIKELY(is_node_cell(&graph->space.map, id))) {
                group[count] = node_at(&graph->space, id);
                __builtin_prefetch(group[count++]);
            }
        }
        for (size_t i = 0; i < count; i++) {
            done += scan(marker, heap, group[i]);
        }
        if (graph->marks.phase == PHASE_REVIVE) {
            count_revived(marker, graph, group, count);
        }
    }
    return done;
}

static void start_walking_blocks(marker_state *marker, gc_heap *heap) {
    marker->is_walking_blocks = true;
    chunks_start_walk(&heap->graph.space.pages.runs.chunks);
}

/* No list has the pinned nodes, or the gray ones for which the stack had no memory. Flags on blocks show
 * where to look. */
static work_units visit_next_block(marker_state *marker, gc_heap *heap) {
    block *const owner = chunks_next_block(&heap->graph.space.pages.runs.chunks);
    marker->is_walking_blocks = owner != NULL;
    const bool rescans = owner && block_take_rescan(owner);
    if (!owner || !(rescans || owner->has_pinned)) {
        return COST_WARM;
    }
    work_units done = (work_units)owner->cell_count * COST_WARM;
    for (const node *cell = NULL; (cell = block_node_after(owner, cell));) {
        if (rescans && is_marked(cell)) {
            done += scan_any(marker, heap, cell);
        } else if (node_has(cell, NODE_PINNED)) {
            shade(&heap->graph.marks, cell);
        }
    }
    return done;
}

/* Returns 0 when every root has been visited. Guards come last, because each call may change them. */
static work_units visit_next_root(marker_state *marker, gc_heap *heap) {
    work_units done = stacks_shade_next(&heap->mutator.stacks);
    done = done ? done : frames_shade_next(&heap->frames);
    done = done ? done : handles_shade_next(&heap->handles);
    done = done ? done : postponed_shade_next(&heap->graph.postponed, &heap->graph.marks);
    done = done ? done : finalizers_shade_next(&heap->finalizers);
    if (done) {
        return done;
    }
    if (!marker->is_walking_blocks && marks_take_overflow(&heap->graph.marks)) {
        start_walking_blocks(marker, heap);
    }
    return marker->is_walking_blocks ? visit_next_block(marker, heap) : guards_shade(&heap->mutator.guards);
}

void mark_start(marker_state *marker, gc_heap *heap) {
    assert(!marker->is_walking_blocks && !wide_is_waiting(&marker->wide));
    marker->revived_bytes = 0;
    marker->revived_side_bytes = 0;
    stacks_start_marking(&heap->mutator.stacks);
    frames_start_marking(&heap->frames);
    handles_start_marking(&heap->handles);
    postponed_start_marking(&heap->graph.postponed);
    if (heap->graph.marks.has_pinned) {
        start_walking_blocks(marker, heap);
    }
    scan_any(marker, heap, heap->graph.root);
}

work_units mark_some(marker_state *marker, gc_heap *heap, work_units budget) {
    /* The barrier has yet to see the changes in the link cache. Applying them does not come out of the
     * budget, or a program that changes many links would leave none for marking. */
    mutator_flush_links(&heap->mutator);
    work_units done = 0;
    while (done < budget) {
        if (marks_have_gray(&heap->graph.marks)) {
            done += scan_gray(marker, heap, budget - done);
        } else if (wide_is_waiting(&marker->wide)) {
            done += wide_scan_some(&marker->wide, heap, budget - done, PREFETCHED);
        } else {
            const work_units root_work = visit_next_root(marker, heap);
            if (root_work == 0) {
                break;
            }
            done += root_work;
        }
    }
    return done;
}
