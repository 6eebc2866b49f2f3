#include "collect/major.h"

#include "collect/minor.h"

static void count_every_hold(gc_heap *heap) {
    graph_state *const graph = &heap->graph;
    /* After this minor nothing is young and every hold is counted. So the barrier will see the end of every
     * hold that is in the snapshot. */
    meter_record(&graph->meter, WORK_MAJOR, minor_collect(heap, MINOR_PROMOTE_ALL, 0).work);
    stack_pack(&heap->mutator.stacks, PACK_OR_LEAVE_IN_PLACE);
    assert(graph->remembered.count == 0 && nursery_young_objects(&heap->mutator.nursery) == 0);
}

void major_start(major_state *major, gc_heap *heap, major_kind kind) {
    graph_state *const graph = &heap->graph;
    assert(!major_is_under_way(&graph->marks) && epochs_have_every_hold(&graph->epochs) &&
           graph->epochs.leases == 0);
    /* Holds that the program has let go of are no roots, however far behind their release has fallen. In a
     * shared heap that is so only once their epoch has ended, and in return the graph always has a hold on
     * all that threads can reach. */
    if (!is_shared(heap)) {
        count_every_hold(heap);
        handles_go_stale(&heap->handles);
    }
    frames_go_stale(&heap->frames);
    suspects_note_snapshot(&graph->candidates, cleanup_is_waiting(heap));
    finalizers_start_major(&heap->finalizers);
    major->kind = kind;
    major->freed_side_bytes = 0;
    marks_enter_next_phase(&graph->marks);
    mark_start(&major->marker, heap);
    if (kind == MAJOR_SLICED) {
        list_rewind(&heap->finalizers.ready);
    }
}

/* Returns less than the budget only when the phase is over. */
static work_units work_on_phase(major_state *major, gc_heap *heap, work_units budget) {
    switch (heap_phase(heap)) {
    case PHASE_MARK:
    case PHASE_REVIVE:
        return mark_some(&major->marker, heap, budget);
    case PHASE_CLEAR_VALUES:
        return weak_clear_unmarked_values(&heap->weak, budget);
    case PHASE_FIND_FINALIZABLE:
        return finalizers_find_unmarked(&heap->finalizers, &heap->graph, budget);
    case PHASE_RELEASE_FIELDS:
        return release_fields_some(&major->sweeper, heap, budget);
    case PHASE_CLEAR_KEYS:
        return ephemerons_clear_unmarked(&heap->weak, budget);
    case PHASE_SWEEP:
        return sweep_some(&major->sweeper, heap, budget);
    default:
        return tidy_some(&major->sweeper, heap, budget);
    }
}

/* A phase that walks a list starts by rewinding its cursor. For a list of finalizers in a marking phase, that
 * makes their objects roots. */
static void start_next_phase(major_state *major, gc_heap *heap) {
    marks_enter_next_phase(&heap->graph.marks);
    switch (heap_phase(heap)) {
    case PHASE_CLEAR_VALUES:
        weak_start_clearing_values(&heap->weak);
        break;
    case PHASE_FIND_FINALIZABLE:
        list_rewind(&heap->finalizers.armed);
        break;
    case PHASE_REVIVE:
        list_rewind(&heap->finalizers.found);
        if (major->kind == MAJOR_WHOLE) {
            list_rewind(&heap->finalizers.ready);
        }
        break;
    case PHASE_RELEASE_FIELDS:
        release_fields_start(&major->sweeper, heap);
        break;
    case PHASE_CLEAR_KEYS:
        list_rewind(&heap->weak.old_ephemerons);
        break;
    case PHASE_SWEEP:
        /* Only now may the finalizers run: all that they can reach is marked, and all that is not is out of
         * reach. */
        finalizers_release_found(&heap->finalizers);
        sweep_start(&major->sweeper, heap);
        break;
    case PHASE_TIDY:
        tidy_start(&major->sweeper, heap);
        break;
    default:
        break;
    }
}

work_units major_advance(major_state *major, gc_heap *heap, major_phase last, work_units budget,
                         bool hears_every_store) {
    graph_state *const graph = &heap->graph;
    const size_t side_bytes = space_side_bytes(&graph->space);
    work_units done = 0;
    while (done < budget && major_phase_is_between(&graph->marks, PHASE_MARK, last)) {
        done += work_on_phase(major, heap, budget - done);
        if (done < budget && graph->marks.barrier_is_on &&
            !mark_may_end(&major->marker, heap, hears_every_store)) {
            break;
        }
        if (done < budget) {
            start_next_phase(major, heap);
        }
    }
    major->freed_side_bytes += excess(side_bytes, space_side_bytes(&graph->space));
    meter_record(&graph->meter, WORK_MAJOR, done);
    return done;
}

/* Decrements between the slices may have freed most of what the dead nodes left, and that does not show in
 * freed_side_bytes. Neither figure is too high, so the higher is the better. */
major_findings major_findings_of(const major_state *major) {
    return (major_findings){.dead = major->sweeper.swept_bytes,
                            .dead_side =
                                max_size(major->freed_side_bytes, major->sweeper.orphaned_side_bytes),
                            .revived = major->marker.revived_bytes,
                            .revived_side = major->marker.revived_side_bytes};
}

/* The holds that lie outside nodes, each of which the marker has to shade. */
static size_t outside_holds(const gc_heap *heap) {
    return heap->graph.links.spilled + heap->graph.usage.old_fields + heap->frames.members +
           heap->handles.count + heap->mutator.stacks.total_capacity;
}

/* Each node is shaded, scanned and swept, and has about one link more than the one that led to it. */
work_units major_estimate(const gc_heap *heap) {
    const graph_state *const graph = &heap->graph;
    const table *const watches = heap->weak.by_target;
    const size_t weak_records =
        watches[WATCH_VALUE].count + watches[WATCH_KEY].count + heap->weak.entry_count;
    const size_t other_records = heap->finalizers.records.count + graph->metadata.notes[NOTE_SAMPLES].count +
                                 graph->metadata.texts.count;
    return graph->usage.old_objects * (COST_COLD + 2 * COST_SHADE) + outside_holds(heap) * 2 * COST_SHADE +
           weak_records * COST_WEAK_ENTRY + other_records * COST_RECORD +
           graph->usage.remote_objects * COST_MEDIUM +
           (1 + graph->usage.cell_bytes / CHUNK_SIZE) * COST_CLEAR_MARKS;
}
