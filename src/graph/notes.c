#include "graph/notes.h"

#include "base/siphash.h"
#include "graph/usage.h"

#include <string.h>

typedef struct {
    size_t users;
    table_key key; /* 0 if another text had the same hash */
    char name[];
} label_text;

/* A label's value is a label_text pointer, or a site shifted up over this bit. */
enum { SITE_TAG = 1 };

static table_value get(const graph *world, const table *notes, const node *owner) {
    return node_has(owner, NODE_NOTED) ? table_get(notes, node_key(world, owner)) : (table_value){0};
}

label note_label(const graph *world, const node *owner) {
    const table_value value = get(world, &world->labels, owner);
    if (value.number & SITE_TAG) {
        return (label){.site = (const void *)(uintptr_t)(value.number >> 1)};
    }
    return (label){.name = value.pointer ? ((const label_text *)value.pointer)->name : NULL};
}

size_t note_external(const graph *world, const node *owner) {
    return get(world, &world->externals, owner).number;
}

static label_text *text_acquire(graph *world, const char *name) {
    const size_t length = strlen(name);
    const table_key key = siphash((siphash_key){0}, name, length) | 1;
    label_text *const known = table_get(&world->label_texts, key).pointer;
    if (known && strcmp(known->name, name) == 0) {
        known->users++;
        return known;
    }
    label_text *const fresh = space_alloc(&world->memory, sizeof *fresh + length + 1);
    if (!fresh) {
        return NULL;
    }
    table_value *const record = known ? NULL : table_insert(&world->memory, &world->label_texts, key);
    if (record) {
        record->pointer = fresh;
    }
    fresh->users = 1;
    fresh->key = record ? key : 0;
    memcpy(fresh->name, name, length + 1);
    return fresh;
}

static void label_release(graph *world, table_value value) {
    label_text *const text = value.number & SITE_TAG ? NULL : value.pointer;
    if (text && --text->users == 0) {
        table_remove(&world->memory, &world->label_texts, text->key);
        space_free(&world->memory, text, sizeof *text + strlen(text->name) + 1);
    }
}

bool note_set_label(graph *world, node *owner, label given) {
    table_value value = {.number = (uintptr_t)given.site << 1 | SITE_TAG};
    if (given.name && !(value.pointer = text_acquire(world, given.name))) {
        return false;
    }
    table_value *const record = table_insert(&world->memory, &world->labels, node_key(world, owner));
    if (!record) {
        label_release(world, value);
        return false;
    }
    const table_value previous = *record;
    *record = value;
    owner->state |= NODE_NOTED;
    label_release(world, previous);
    return true;
}

static bool set_size(graph *world, table *notes, node *owner, size_t bytes) {
    usage_withdraw(world, owner);
    table_value *const record = table_insert(&world->memory, notes, node_key(world, owner));
    if (record) {
        record->number = bytes;
        owner->state |= NODE_NOTED;
    }
    usage_deposit(world, owner);
    return record != NULL;
}

bool note_set_external(graph *world, node *owner, size_t bytes) {
    return bytes == note_external(world, owner) || set_size(world, &world->externals, owner, bytes);
}

bool note_set_exact_size(graph *world, node *owner, size_t size) {
    return set_size(world, &world->exact_sizes, owner, size);
}

void notes_free(graph *world, const node *owner) {
    const table_key key = node_key(world, owner);
    label_release(world, table_remove(&world->memory, &world->labels, key));
    table_remove(&world->memory, &world->externals, key);
    table_remove(&world->memory, &world->exact_sizes, key);
}
