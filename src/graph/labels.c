#include "graph/labels.h"

#include "memory/table.h"

/* Names that last take at most about 200 KiB of a heap. */
enum { LASTING_TEXTS_MAX = 1024, LASTING_LENGTH_MAX = 127 };

void labels_init(label_state *labels, space_state *space) {
    labels->space = space;
}

/* NULL for a site, and for no label. */
static label_text *text_in(uintptr_t word) {
    return word & SITE_TAG ? NULL : (label_text *)word;
}

label label_of(const node *owner) {
    const label_word *const word = label_word_of(owner);
    const uintptr_t value = word ? atomic_load_explicit(word, memory_order_relaxed) : 0;
    return text_in(value) ? (label){.name = text_in(value)->name}
                          : (label){.site = (const void *)(value >> 1)};
}

static label_text *text_acquire(label_state *labels, const char *name) {
    const size_t length = strlen(name);
    const table_key key = siphash((siphash_key){0}, name, length) | 1;
    label_text *const known = table_get(&labels->texts, key).pointer;
    if (known && strcmp(known->name, name) == 0) {
        if (known->users > 0) {
            known->users++;
        }
        return known;
    }
    label_text *const fresh = space_alloc(labels->space, sizeof *fresh + length + 1);
    if (!fresh) {
        return NULL;
    }
    table_value *const shared = known ? NULL : table_insert(&labels->space->tables, &labels->texts, key);
    if (shared) {
        shared->pointer = fresh;
    }
    const bool lasts = shared && length <= LASTING_LENGTH_MAX && labels->lasting_texts < LASTING_TEXTS_MAX;
    labels->lasting_texts += lasts;
    fresh->users = !lasts;
    fresh->key = shared ? key : 0;
    memcpy(fresh->name, name, length + 1);
    return fresh;
}

static void remember_name(label_state *labels, const char *name, const label_text *text) {
    const size_t index = recent_name_index(name);
    labels->recent[index ^ 1] = labels->recent[index];
    labels->recent[index] = text;
}

/* 0 without memory. */
static uintptr_t acquire(label_state *labels, node *owner, label given) {
    const uintptr_t at_hand = label_word_for(labels, given);
    const label_text *const text = at_hand ? NULL : text_acquire(labels, given.name);
    if (text && text->users > 0) {
        node_set(owner, NODE_NOTED);
    } else if (text) {
        remember_name(labels, given.name, text);
    }
    return text ? (uintptr_t)text : at_hand;
}

static void replace(label_state *labels, label_word *word, uintptr_t value) {
    label_text *const text = text_in(atomic_exchange_explicit(word, value, memory_order_relaxed));
    if (text && text->users > 0 && --text->users == 0) {
        table_remove(&labels->space->tables, &labels->texts, text->key);
        space_free(labels->space, text, sizeof *text + strlen(text->name) + 1);
    }
}

void label_set(label_state *labels, node *owner, label given) {
    if (block_annex(&labels->space->pools, block_of(owner), ANNEX_LABELS, REFUSABLE)) {
        replace(labels, label_word_of(owner), acquire(labels, owner, given));
    }
}

void label_set_word(label_state *labels, const node *owner, uintptr_t word) {
    if (block_annex(&labels->space->pools, block_of(owner), ANNEX_LABELS, REFUSABLE)) {
        assert(!text_in(*label_word_of(owner)) || text_in(*label_word_of(owner))->users == 0);
        atomic_store_explicit(label_word_of(owner), word, memory_order_relaxed);
    }
}

void label_free(label_state *labels, const node *owner) {
    label_word *const word = label_word_of(owner);
    if (word) {
        replace(labels, word, 0);
    }
}

void labels_stop(label_state *labels) {
    const chunk_state *const chunks = &labels->space->pages.runs.chunks;
    for (const block *home = NULL; (home = node_block_after(chunks, home));) {
        label_word *const words = home->annexes[ANNEX_LABELS];
        for (size_t i = 0; words && i < home->cell_count; i++) {
            node *const cell = (node *)(void *)(block_start(home) + i * class_size[home->size_class]);
            if (!cell_is_node(cell)) {
                atomic_store_explicit(&words[i], 0, memory_order_relaxed);
            } else if (words[i] && !node_has(cell, NODE_FROZEN | NODE_PINNED)) {
                node_set(cell, NODE_NOTED);
            }
        }
    }
}
