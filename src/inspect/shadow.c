#include "inspect/shadow.h"

#include "inspect/names.h"

static field_shadow *shadow_of(const gc_heap *heap, const node *typed) {
    const table_value *const note = note_find(&heap->graph.metadata, typed, NOTE_SHADOW);
    return note ? note->pointer : NULL;
}

static void drop_shadow(gc_heap *heap, node *typed) {
    note_free_shadow(&heap->graph.metadata, typed);
    note_remove_number(&heap->graph.metadata, typed, NOTE_SHADOW);
}

void shadow_take(gc_heap *heap, node *typed) {
    if (!option_of(heap, GC_OPT_VERIFY)) {
        return;
    }
    space_state *const space = &heap->graph.space;
    const size_t words = fields_words(typed);
    drop_shadow(heap, typed);
    field_shadow *const shadow = space_alloc_raw(space, shadow_size(words), REFUSABLE);
    if (!shadow || !note_set_number(&heap->graph.metadata, typed, NOTE_SHADOW, (uintptr_t)shadow)) {
        space_free_raw(space, shadow, shadow ? shadow_size(words) : 0);
        return;
    }
    const void *const *const fields = payload_of(space, typed);
    shadow->words = words;
    for (size_t word = 0; word < words; word++) {
        shadow->values[word] = fields_include(typed, word) ? fields[word] : NULL;
    }
}

void shadow_note_store(gc_heap *heap, const node *typed, size_t word, const void *value) {
    field_shadow *const shadow = shadow_of(heap, typed);
    if (shadow) {
        shadow->values[word] = value;
    }
}

/* The new child may be one that a major has found dead meanwhile, or another thread's young one. Nothing can
 * hold those, so the field is loose then. */
static void count_plain_write(graph_state *graph, const node *typed, const void *prev, const void *now) {
    node *added = field_child(&graph->space, now);
    if (added ? node_is_doomed(&graph->marks, added) || (epochs_are_on(&graph->epochs) && !node_is_old(added))
              : page_map_find((uintptr_t)now) != NULL) {
        graph_note_loose_field(graph);
        added = NULL;
    }
    if (added && node_has(added, NODE_REMOTE)) {
        payload_note_in_field(&graph->space, added);
    }
    if (node_is_old(typed)) {
        hold_change_field(graph, field_child(&graph->space, prev), added);
    }
}

size_t shadow_check(gc_heap *heap, const char *call, node *typed, word_range words) {
    graph_state *const graph = &heap->graph;
    field_shadow *const shadow = shadow_of(heap, typed);
    const void *const *const fields = payload_of(&graph->space, typed);
    size_t reported = 0;
    for (size_t word = words.first; shadow && word < min_size(words.end, fields_words(typed)); word++) {
        const void *const prev = shadow->values[word];
        if (fields_include(typed, word) && fields[word] != prev) {
            shadow->values[word] = fields[word];
            count_plain_write(graph, typed, prev, fields[word]);
            report(&graph->errors, GC_ERR_VERIFY, call,
                   "plain write: the declared field %s of %p has changed from %p to %p without gc_store, "
                   "gc_assign or gc_copy",
                   name_of_field(typed, word).text, (const void *)fields, prev, fields[word]);
            reported++;
        }
    }
    return reported;
}

/* The children of a node that a major has found dead may be gone. */
size_t shadows_check_all(gc_heap *heap, const char *call) {
    size_t reported = 0;
    for (node *next = NULL;
         option_of(heap, GC_OPT_VERIFY) && (next = space_node_after(&heap->graph.space, next));) {
        if (!node_has(next, NODE_TYPED) || node_is_doomed(&heap->graph.marks, next)) {
            continue;
        }
        if (shadow_of(heap, next)) {
            reported += shadow_check(heap, call, next, (word_range){0, SIZE_MAX});
        } else {
            shadow_take(heap, next);
        }
    }
    return reported;
}

void shadows_drop_all(gc_heap *heap) {
    const table *const shadows = &heap->graph.metadata.notes[NOTE_SHADOW];
    for (node *next = NULL; shadows->count > 0 && (next = space_node_after(&heap->graph.space, next));) {
        drop_shadow(heap, next);
    }
}
