#include "collect/mark_wide.h"

void wide_init(wide_state *wide, gc_heap *heap) {
    id_stack_init(&wide->waiting, &heap->graph.space);
}

static void shade_value(graph_state *graph, const ephemeron *pair) {
    if (major_keeps_ephemeron(pair)) {
        shade(&graph->marks, pair->value);
    }
}

/* Early freeing may have taken the node since its id was stored, and even its block may be gone. If the cell
 * holds another old node by now, that one is black, and scanning it does no harm. */
static const node *old_node_at(const graph_state *graph, cell_id id) {
    const bool is_node = is_node_cell(&graph->space.map, id) || id.bits == id_of(graph->root).bits;
    return is_node && node_is_promoted(node_at(&graph->space, id)) ? node_at(&graph->space, id) : NULL;
}

/* Links move within an array when one is removed, so an array is scanned in one step. That starts with the
 * first batch, since a long array may have become a short one while the node waited. */
static work_units scan_spill(graph_state *graph, const node *subject, wide_scan *scan) {
    const link_set *const set = links_set(&graph->space, subject);
    link_batch batch;
    if (set && link_set_next(&graph->space, set, &scan->in_links, &batch)) {
        return shade_batch(graph, &batch) + COST_COLD;
    }
    work_units done = COST_WARM;
    for (link_cursor cursor = {0}; !set && links_next(&graph->space, subject, &cursor, &batch);) {
        done += shade_batch(graph, &batch) + COST_COLD;
    }
    scan->stage = WIDE_AS_VALUE;
    return done;
}

/* Visits one of the entries that name the node, and stamps it so that iterations will not skip it. */
static work_units scan_watch(gc_heap *heap, const node *subject, wide_scan *scan, watch_kind kind) {
    watch *const watched = watch_of(&heap->weak.watches, subject, kind);
    if (watched && !scan->is_inside_watch) {
        list_rewind(&watched->entries);
    }
    list_link *const link = watched ? list_advance(&watched->entries) : NULL;
    if (link) {
        entry_stamp(&heap->weak, entry_in_watch(link));
    }
    if (link && kind == WATCH_KEY) {
        shade_value(&heap->graph, ephemeron_of(entry_in_watch(link)));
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
static work_units step(gc_heap *heap, wide_scan *scan) {
    const node *const subject = old_node_at(&heap->graph, scan->subject);
    if (!subject) {
        scan->subject.bits = 0;
        return COST_WARM;
    }
    switch (scan->stage) {
    case WIDE_LINKS:
        return scan_spill(&heap->graph, subject, scan);
    case WIDE_AS_VALUE:
        return scan_watch(heap, subject, scan, WATCH_VALUE);
    case WIDE_AS_KEY:
        return scan_watch(heap, subject, scan, WATCH_KEY);
    default:
        return scan_own_ephemerons(&heap->graph, subject, scan);
    }
}

static work_units scan_at_once(gc_heap *heap, const node *subject) {
    work_units done = 0;
    for (wide_scan scan = {.subject = id_of(subject)}; scan.subject.bits;) {
        done += step(heap, &scan);
    }
    return done;
}

work_units wide_add(wide_state *wide, gc_heap *heap, const node *subject) {
    return id_stack_push(&wide->waiting, id_of(subject)) ? 0 : scan_at_once(heap, subject);
}

work_units wide_scan_some(wide_state *wide, gc_heap *heap, work_units budget, size_t gray_wanted) {
    if (!wide->current.subject.bits) {
        wide->current = (wide_scan){.subject = id_stack_pop(&wide->waiting)};
    }
    work_units done = 0;
    do {
        done += step(heap, &wide->current);
    } while (wide->current.subject.bits && done < budget && heap->graph.marks.gray.length < gray_wanted);
    return done;
}
