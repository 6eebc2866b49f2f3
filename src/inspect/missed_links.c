#include "inspect/missed_links.h"

#include "inspect/text.h"
#include "inspect/walk.h"

#include <string.h>

/* The walk's map has this for a target that the present search was the first to report. No id or kind of root
 * has that value. */
enum { JUST_REPORTED = BLOCK_GRANULES - 1 };

typedef struct {
    heap_walk walk;
    note_state *notes;
    const char *call;
    missed_filter filter;
    size_t reported;
} search;

static void check_pointer(search *state, const node *source, size_t offset, const void *pointer) {
    heap_walk *const walk = &state->walk;
    node *const target = node_find(&walk->graph->payloads, pointer);
    if (!target) {
        return;
    }
    uint32_t *const origin = node_map_at(&walk->reached_by, target);
    if (*origin == 0 && state->filter == MISSED_NEW) {
        if (note_find(state->notes, target, NOTE_REPORTED)) {
            return;
        }
        note_set_number(state->notes, target, NOTE_REPORTED, 1);
        *origin = JUST_REPORTED;
    }
    if (*origin == 0 || *origin == JUST_REPORTED) {
        const short_text source_name = text_shorten(walk_name(walk, source)->text, TEXT_PLAIN);
        const short_text target_name = text_shorten(walk_name(walk, target)->text, TEXT_PLAIN);
        state->reported++;
        report(&walk->graph->errors, GC_ERR_VERIFY, state->call,
               "missed link: %s (%p) points at offset %zu to %s (%p), which nothing keeps alive",
               source_name.text, payload_of(&walk->graph->space, source), offset, target_name.text, pointer);
    }
}

/* Each word is copied, and only the copy is declared set. So Memcheck does not object to this read of unset
 * bytes, but still catches one by the program. */
static void check_payload(search *state, const node *source) {
    const graph_state *const graph = state->walk.graph;
    const char *const bytes = payload_of(&graph->space, source);
    const size_t size = payload_size(&graph->payloads, source);
    for (size_t offset = 0; offset + sizeof(void *) <= size; offset += sizeof(void *)) {
        const void *word = NULL;
        memcpy((void *)&word, bytes + offset, sizeof word);
        poison_allow((const void *)&word, sizeof word);
        if (word) {
            check_pointer(state, source, offset, word);
        }
    }
}

size_t missed_links_report(gc_heap *heap, const char *call, missed_filter filter) {
    KEEP_ERRNO;
    search state = {.notes = &heap->graph.notes, .call = call, .filter = filter};
    if (walk_open(&state.walk, heap)) {
        walk_add_finalizable(&state.walk);
        for (size_t i = 0; i < state.walk.live; i++) {
            node *const source = node_at(&heap->graph.space, state.walk.order[i]);
            note_remove_number(state.notes, source, NOTE_REPORTED);
            if (!node_has(source, NODE_CONTAINER)) {
                check_payload(&state, source);
            }
        }
    } else {
        report(&heap->graph.errors, GC_ERR_NO_MEMORY, call, "no memory to look for missed links");
    }
    walk_close(&state.walk);
    return state.reported;
}
