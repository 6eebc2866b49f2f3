#include "graph/notes.h"

void notes_init(note_state *notes, space_state *space, usage_state *usage) {
    notes->space = space;
    notes->usage = usage;
}

const table_value *note_find(const note_state *notes, const node *owner, note_kind kind) {
    return node_has(owner, NODE_NOTED) ? table_find(&notes->by_node[kind], node_key(notes->space, owner))
                                       : NULL;
}

/* The value is 0 if the note is new. NULL without memory. */
static table_value *find_or_add(note_state *notes, node *owner, note_kind kind) {
    table_value *const value =
        table_insert(&notes->space->tables, &notes->by_node[kind], node_key(notes->space, owner));
    if (value) {
        node_set(owner, NODE_NOTED);
    }
    return value;
}

static table_value take(note_state *notes, table_key owner, note_kind kind) {
    return table_remove(&notes->space->tables, &notes->by_node[kind], owner);
}

size_t note_external(const note_state *notes, const node *owner) {
    const table_value *const value = note_find(notes, owner, NOTE_EXTERNAL);
    return value ? value->number : 0;
}

static void count_external(note_state *notes, const node *owner, size_t before, size_t after) {
    pages_change_external(&notes->space->pages, before, after);
    usage_change_beyond_cell(notes->usage, owner, before, after);
}

bool note_set_external(note_state *notes, node *owner, size_t bytes) {
    if (bytes == note_external(notes, owner)) {
        return true;
    }
    table_value *const place = find_or_add(notes, owner, NOTE_EXTERNAL);
    if (place) {
        count_external(notes, owner, place->number, bytes);
        place->number = bytes;
    }
    return place != NULL;
}

bool note_set_number(note_state *notes, node *owner, note_kind kind, size_t number) {
    assert(kind >= NOTE_EXACT_SIZE);
    table_value *const place = find_or_add(notes, owner, kind);
    if (place) {
        place->number = number;
    }
    return place != NULL;
}

void note_remove_number(note_state *notes, node *owner, note_kind kind) {
    if (!note_find(notes, owner, kind)) {
        return;
    }
    take(notes, node_key(notes->space, owner), kind);
    for (note_kind other = 0; other < NOTE_KINDS; other++) {
        if (note_find(notes, owner, other)) {
            return;
        }
    }
    /* A label may need the flag too. */
    if (!block_of(owner)->annexes[ANNEX_LABELS]) {
        node_clear(owner, NODE_NOTED);
    }
}

void notes_free(note_state *notes, const node *owner) {
    const table_key key = node_key(notes->space, owner);
    count_external(notes, owner, take(notes, key, NOTE_EXTERNAL).number, 0);
    for (note_kind kind = NOTE_EXACT_SIZE; kind < NOTE_KINDS; kind++) {
        take(notes, key, kind);
    }
}
