#include "inspect/missed_links.h"

#include "inspect/pointers.h"
#include "inspect/strict.h"
#include "inspect/text.h"
#include "inspect/walk.h"
#include "options/settings.h"

typedef struct {
    heap_walk walk;
    note_state *notes;
    const char *call;
    missed_filter filter;
    size_t reported;
} payload_search;

static void check_pointer(payload_search *state, const node *source, size_t offset, node *target) {
    heap_walk *const walk = &state->walk;
    uint32_t *const origin = node_map_at(&walk->reached_by, target);
    if (*origin == 0 && state->filter == MISSED_NEW) {
        if (note_find(state->notes, target, NOTE_REPORTED)) {
            return;
        }
        note_set_number(state->notes, target, NOTE_REPORTED, 1);
        *origin = JUST_REPORTED;
    }
    if (*origin == 0 || *origin == JUST_REPORTED) {
        const short_text source_name = name_shorten(walk_name(walk, source), TEXT_PLAIN);
        const short_text target_name = name_shorten(walk_name(walk, target), TEXT_PLAIN);
        state->reported++;
        report_with_sites(&walk->graph->errors, state->call,
                          "missed link: %s (%p) points at offset %zu to %s (%p), which nothing keeps alive",
                          source_name.text, payload_of(&walk->graph->space, source), offset, target_name.text,
                          payload_of(&walk->graph->space, target));
    }
}

static void check_payload(payload_search *state, const node *source) {
    for (pointer_scan scan = pointer_scan_of(state->walk.graph, source); pointer_scan_next(&scan);) {
        check_pointer(state, source, scan.offset, scan.target);
    }
}

size_t missed_links_report(gc_heap *heap, const char *call, missed_filter filter) {
    KEEP_ERRNO;
    payload_search state = {.notes = &heap->graph.notes, .call = call, .filter = filter};
    if (walk_open(&state.walk, heap)) {
        walk_add_finalizable(&state.walk);
        for (size_t i = 0; i < state.walk.live; i++) {
            node *const source = node_at(&heap->graph.space, state.walk.order[i]);
            note_remove_number(state.notes, source, NOTE_REPORTED);
            check_payload(&state, source);
            if (option_of(heap, GC_OPT_VERIFY) == VERIFY_STRICT) {
                state.reported += strict_check(&state.walk, state.notes, source, call, filter == MISSED_ALL);
            }
        }
    } else {
        report(&heap->graph.errors, GC_ERR_NO_MEMORY, call, "no memory to look for missed links");
    }
    walk_close(&state.walk);
    return state.reported;
}
