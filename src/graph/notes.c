#include "graph/notes.h"

#include "base/siphash.h"

#include <string.h>

typedef struct {
    size_t users;
    table_key key; /* 0 if it is not shared, because another text had the same hash or there was no memory */
    char name[];
} label_text;

/* A label's table value is either a pointer to a label_text, or a site shifted left and with this bit set. */
enum { SITE_TAG = 1 };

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

label note_label(const note_state *notes, const node *owner) {
    const table_value *const value = note_find(notes, owner, NOTE_LABEL);
    if (value && (value->number & SITE_TAG)) {
        return (label){.site = (const void *)(uintptr_t)(value->number >> 1)};
    }
    return (label){.name = value ? ((const label_text *)value->pointer)->name : NULL};
}

size_t note_external(const note_state *notes, const node *owner) {
    const table_value *const value = note_find(notes, owner, NOTE_EXTERNAL);
    return value ? value->number : 0;
}

static label_text *text_acquire(note_state *notes, const char *name) {
    const size_t length = strlen(name);
    const table_key key = siphash((siphash_key){0}, name, length) | 1;
    label_text *const known = table_get(&notes->label_texts, key).pointer;
    if (known && strcmp(known->name, name) == 0) {
        known->users++;
        return known;
    }
    label_text *const fresh = space_alloc(notes->space, sizeof *fresh + length + 1);
    if (!fresh) {
        return NULL;
    }
    table_value *const shared = known ? NULL : table_insert(&notes->space->tables, &notes->label_texts, key);
    if (shared) {
        shared->pointer = fresh;
    }
    fresh->users = 1;
    fresh->key = shared ? key : 0;
    memcpy(fresh->name, name, length + 1);
    return fresh;
}

static void label_release(note_state *notes, table_value value) {
    label_text *const text = value.number & SITE_TAG ? NULL : value.pointer;
    if (text && --text->users == 0) {
        table_remove(&notes->space->tables, &notes->label_texts, text->key);
        space_free(notes->space, text, sizeof *text + strlen(text->name) + 1);
    }
}

bool note_set_label(note_state *notes, node *owner, label given) {
    table_value value = {.number = (uintptr_t)given.site << 1 | SITE_TAG};
    if (given.name && !(value.pointer = text_acquire(notes, given.name))) {
        return false;
    }
    table_value *const place = find_or_add(notes, owner, NOTE_LABEL);
    if (!place) {
        label_release(notes, value);
        return false;
    }
    const table_value previous = *place;
    *place = value;
    label_release(notes, previous);
    return true;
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
    node_clear(owner, NODE_NOTED);
}

void notes_free(note_state *notes, const node *owner) {
    const table_key key = node_key(notes->space, owner);
    label_release(notes, take(notes, key, NOTE_LABEL));
    count_external(notes, owner, take(notes, key, NOTE_EXTERNAL).number, 0);
    for (note_kind kind = NOTE_EXACT_SIZE; kind < NOTE_KINDS; kind++) {
        take(notes, key, kind);
    }
}
