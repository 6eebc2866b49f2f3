#include "collect/mark.h"

/* Scanning wide nodes. */

static bool is_wide(const space_state *space, const node *subject) {
    return links_are_wide(space, subject) || node_has(subject, NODE_WEAK_VALUE | NODE_WEAK_KEY) ||
           node_is_weak(subject, WEAK_EPHEMERONS);
}

static bool wide_is_waiting(const marker_state *marker) {
    return marker->wide.subject.bits || !id_stack_is_empty(&marker->wide_waiting);
}

static void shade_value(graph_state *graph, const ephemeron *pair) {
    if (major_keeps_ephemeron(pair)) {
        marks_shade(&graph->marks, pair->value);
    }
}

/* Early freeing may have taken the node since its id was stored, and even its block may be gone. If the cell
 * holds another old node by now, that one is black, and scanning it does no harm. */
static const node *old_node_at(const graph_state *graph, cell_id id) {
    const bool is_node = id_is_node_cell(space_map(&graph->space), id) || id.bits == id_of(graph->root).bits;
    return is_node && node_is_promoted(node_at(&graph->space, id)) ? node_at(&graph->space, id) : NULL;
}

/* Links move within an array when one is removed, so an array is scanned in one step. That starts with the
 * first batch, since a long array may have become a short one while the node waited. */
static work_units scan_spill(graph_state *graph, const node *subject, wide_scan *scan) {
    const bool may_pause = links_walk_may_pause(&graph->space, subject);
    link_batch batch;
    interleave_if(epochs_are_on(&graph->epochs));
    scan->in_links.is_past_node = true;
    if (may_pause && links_next(&graph->space, subject, &scan->in_links, &batch)) {
        return graph_shade_batch(graph, &batch) +
               (node_has(subject, NODE_TYPED) ? COST_FIELD_BATCH : COST_COLD);
    }
    work_units done = COST_WARM;
    for (link_cursor cursor = {0}; !may_pause && links_next(&graph->space, subject, &cursor, &batch);) {
        done += graph_shade_batch(graph, &batch) + COST_COLD;
    }
    scan->stage = WIDE_AS_VALUE;
    return done;
}

/* Takes one of the entries that name the node, and stamps it so that iterations will not skip it. */
static work_units scan_watch(gc_heap *heap, const node *subject, wide_scan *scan, watch_kind kind) {
    watch *const watched = watch_of(&heap->weak, subject, kind);
    if (watched && !scan->is_inside_watch) {
        list_rewind(&watched->entries);
    }
    list_link *const link = watched ? list_advance(&watched->entries) : NULL;
    if (link) {
        weak_entry_stamp(&heap->weak, weak_entry_in_watch(link));
    }
    if (link && kind == WATCH_KEY) {
        shade_value(&heap->graph, ephemeron_of(weak_entry_in_watch(link)));
    }
    scan->is_inside_watch = link && watched->entries.cursor;
    if (!scan->is_inside_watch) {
        scan->stage++;
    }
    if (!watched) {
        return 0;
    }
    return link ? COST_WEAK_ENTRY : COST_RECORD;
}

/* A value is shaded by whichever of its key and its table is scanned second. So a table needs only the
 * entries whose keys have been scanned, and those are the ones with this major's stamp. */
static work_units scan_own_ephemerons(graph_state *graph, const node *subject, wide_scan *scan) {
    const table_entry *const next = node_is_weak(subject, WEAK_EPHEMERONS)
                                        ? table_next_stamped(&weak_payload_of(subject)->container->entries,
                                                             scan->in_table, graph->marks.snapshots)
                                        : NULL;
    if (!next) {
        scan->subject.bits = 0;
        return 0;
    }
    scan->in_table = next->key;
    shade_value(graph, next->value.pointer);
    return COST_RECORD;
}

/* Each step finds the node and its set, watch or table anew, since any of them may have gone since the
 * last. */
static work_units step(marker_state *marker, gc_heap *heap, wide_scan *scan) {
    const node *const subject = old_node_at(&heap->graph, scan->subject);
    if (!subject) {
        scan->subject.bits = 0;
        return COST_WARM;
    }
    switch (scan->stage) {
    case WIDE_LINKS:
        marker->has_read_fields |= node_has(subject, NODE_TYPED);
        return scan_spill(&heap->graph, subject, scan);
    case WIDE_AS_VALUE:
        return scan_watch(heap, subject, scan, WATCH_VALUE);
    case WIDE_AS_KEY:
        return scan_watch(heap, subject, scan, WATCH_KEY);
    default:
        return scan_own_ephemerons(&heap->graph, subject, scan);
    }
}

static work_units scan_at_once(marker_state *marker, gc_heap *heap, const node *subject) {
    work_units done = 0;
    for (wide_scan scan = {.subject = id_of(subject)}; scan.subject.bits;) {
        done += step(marker, heap, &scan);
    }
    return done;
}

/* Puts the node off for later. Without memory for that it is scanned now, and the work is returned. */
static work_units wide_add(marker_state *marker, gc_heap *heap, const node *subject) {
    return id_stack_push(&marker->wide_waiting, &heap->graph.space, id_of(subject))
               ? 0
               : scan_at_once(marker, heap, subject);
}

/* Scans the next wide node, of which there is one, until the budget ends, the node is done, or `gray_wanted`
 * nodes are gray. */
static work_units wide_scan_some(marker_state *marker, gc_heap *heap, work_units budget, size_t gray_wanted) {
    if (!marker->wide.subject.bits) {
        marker->wide = (wide_scan){.subject = id_stack_pop(&marker->wide_waiting, &heap->graph.space)};
    }
    work_units done = 0;
    do {
        done += step(marker, heap, &marker->wide);
    } while (marker->wide.subject.bits && done < budget && heap->graph.marks.gray.length < gray_wanted);
    return done;
}

/* Scanning gray nodes, and the roots. */

/* Gray nodes are fetched in groups of this many, so that their cache misses overlap. */
enum { PREFETCHED = 16 };

static NEVER_INLINE work_units scan_any(marker_state *marker, gc_heap *heap, const node *subject) {
    graph_state *const graph = &heap->graph;
    const node *const owner = node_state(subject) == NODE_MEDIUM || node_is_owned(subject)
                                  ? node_leading_from(&graph->space, subject + 1)
                                  : NULL;
    if (owner) {
        marks_shade(&graph->marks, owner);
    }
    if (!node_is_promoted(subject) || node_has(subject, NODE_FROZEN)) {
        return owner ? COST_SHADE : 0;
    }
    if (node_has(subject, NODE_NOTED)) {
        ties_note_marked(&heap->ties, subject);
    }
    marker->has_read_fields |= node_has(subject, NODE_TYPED);
    link_batch batch;
    links_next(&graph->space, subject, &(link_cursor){0}, &batch);
    work_units done = graph_shade_batch(graph, &batch);
    done += node_has(subject, NODE_SPILLED) ? COST_COLD : 0;
    return done + (is_wide(&graph->space, subject) ? wide_add(marker, heap, subject) : 0);
}

/* Whether two nodes lie in the same 4 KiB. If one has just been scanned, the other and its mark bit are then
 * most likely cached, and cost less. */
ALWAYS_INLINE bool are_neighbours(cell_id left, cell_id right) {
    return (left.bits ^ right.bits) < 4096 / GRANULE_SIZE;
}

/* Reading a child's header would be a cache miss, which the next group overlaps with others. So the header of
 * a medium payload is shaded too, and scan_any goes on from there to its owner. */
ALWAYS_INLINE work_units shade_mapped_fields(graph_state *graph, const node *typed) {
    const address_map_state *const map = space_map(&graph->space);
    work_units done = 0;
    for (uint32_t left = fields_bits(typed); left; left &= left - 1) {
        const void *const value = field_load((const void *const *)(typed + 1) + lowest_bit(left));
        if (address_is_foreign(map, value)) {
            continue;
        }
        const node *const child = LIKELY(address_check_inline(map, (uintptr_t)value))
                                      ? node_before(value)
                                      : field_child(&graph->space, value);
        if (child) {
            marks_shade(&graph->marks, child);
            done += are_neighbours(id_of(typed), id_of(child)) ? 0 : COST_SHADE;
        }
    }
    return done;
}

/* Shades the children of a gray node. The work that it returns leaves out fetching the node itself. */
ALWAYS_INLINE work_units scan(marker_state *marker, gc_heap *heap, const node *subject) {
    const node_flags needs_any = NODE_FROZEN | NODE_INDIRECT_CHILDREN | NODE_WEAK_VALUE | NODE_WEAK_KEY |
                                 NODE_CONTAINER | NODE_PENDING;
    const uint32_t state = node_state(subject);
    work_units done = 0;
    if ((state & (NODE_OLD | NODE_REMOTE | needs_any)) == (NODE_OLD | NODE_TYPED) &&
        fields_are_mapped(subject)) {
        marker->has_read_fields = true;
        return shade_mapped_fields(&heap->graph, subject);
    }
    if (UNLIKELY((state & (NODE_OLD | NODE_NOTED | needs_any)) != NODE_OLD)) {
        return scan_any(marker, heap, subject);
    }
    FOR_EACH_CHILD (child, &heap->graph.space, subject, CHILDREN_INLINE) {
        marks_shade(&heap->graph.marks, child.target);
        done += are_neighbours(id_of(subject), child.id) ? 0 : COST_SHADE;
    }
    return done;
}

/* About what a node's spill and side records take. Tables are shared and partly empty, so these are usual
 * sizes. */
static size_t side_bytes_of(const space_state *space, const node *subject) {
    enum { ARRAY_LINK_BYTES = 8, RECORD_BYTES = 96, WEAK_ENTRY_BYTES = 2 * RECORD_BYTES };
    const link_set *const set = links_set(space, subject);
    const size_t links = node_has(subject, NODE_SPILLED) ? links_count(space, subject) : 0;
    size_t bytes = set ? link_set_bytes(set) : excess(links, INLINE_LINKS) * ARRAY_LINK_BYTES;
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
            if (LIKELY(id_is_node_cell(space_map(&graph->space), id))) {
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
static work_units shade_next_block(marker_state *marker, gc_heap *heap) {
    block *const owner = chunks_next_block(&heap->graph.space.pages.runs.chunks);
    marker->is_walking_blocks = owner != NULL;
    const bool rescans = owner && block_take_rescan(owner);
    if (!owner || !(rescans || owner->has_pinned)) {
        return COST_WARM;
    }
    work_units done = (work_units)owner->cell_count * COST_WARM;
    for (const node *cell = NULL; (cell = block_node_after(owner, cell));) {
        if (rescans && node_is_marked(cell)) {
            done += scan_any(marker, heap, cell);
        } else if (node_has(cell, NODE_PINNED)) {
            marks_shade(&heap->graph.marks, cell);
        }
    }
    return done;
}

/* Returns 0 when every root has been shaded. Guards come last, because each call may change them. */
static work_units shade_next_root(marker_state *marker, gc_heap *heap) {
    work_units done = stacks_shade_next(&heap->mutator.stacks);
    done = done ? done : frames_shade_next(&heap->frames, &heap->graph);
    if (!done && (done = handles_shade_next(&heap->handles, &heap->graph))) {
        /* Like a declared field, a root of the table changes before its log is applied. */
        marker->has_read_fields |= heap->root_table.has_had_roots;
    }
    done = done ? done : ties_shade_next(&heap->ties);
    done = done ? done : deferred_shade_next(&heap->graph.epochs, &heap->graph.space, &heap->graph.marks);
    done = done ? done : finalizers_shade_next(&heap->finalizers, &heap->graph);
    if (done) {
        return done;
    }
    if (!marker->is_walking_blocks && marks_take_overflow(&heap->graph.marks)) {
        start_walking_blocks(marker, heap);
    }
    done = marker->is_walking_blocks ? shade_next_block(marker, heap)
                                     : guards_shade(&heap->mutator.guards, &heap->graph);
    return done || heap_phase(heap) != PHASE_REVIVE ? done : ties_end_trial(&heap->ties);
}

void mark_start(marker_state *marker, gc_heap *heap) {
    assert(!marker->is_walking_blocks && !wide_is_waiting(marker));
    marker->revived_bytes = marker->revived_side_bytes = marker->epochs_awaited = 0;
    list_rewind(&heap->mutator.stacks.all);
    list_rewind(&heap->frames.open);
    list_rewind(&heap->handles.all);
    ties_start_major(&heap->ties);
    list_rewind(&heap->graph.epochs.deferred);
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
        } else if (wide_is_waiting(marker)) {
            done += wide_scan_some(marker, heap, budget - done, PREFETCHED);
        } else {
            const work_units root_work = shade_next_root(marker, heap);
            if (root_work == 0) {
                break;
            }
            done += root_work;
        }
    }
    return done;
}

bool mark_may_end(marker_state *marker, gc_heap *heap, bool hears_every_store) {
    if (marker->has_read_fields && !hears_every_store) {
        epoch_await_open(&heap->graph.epochs);
        marker->epochs_awaited++;
    }
    marker->has_read_fields = false;
    return hears_every_store || !epoch_is_awaited(&heap->graph.epochs);
}
