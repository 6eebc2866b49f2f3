#include "graph/metadata.h"

#include "memory/table.h"

#include <stdio.h>
#include <string.h>

const table_value *note_find(const metadata_state *metadata, const node *owner, note_kind kind) {
    return node_has(owner, NODE_NOTED) ? table_find(&metadata->notes[kind], node_key(metadata->space, owner))
                                       : NULL;
}

/* The value is 0 if the note is new. NULL without memory. */
static table_value *find_or_add(metadata_state *metadata, node *owner, note_kind kind) {
    table_value *const value =
        table_insert(metadata->space, &metadata->notes[kind], node_key(metadata->space, owner));
    if (value) {
        node_set(owner, NODE_NOTED);
    }
    return value;
}

static table_value take(metadata_state *metadata, table_key owner, note_kind kind) {
    return table_remove(metadata->space, &metadata->notes[kind], owner);
}

size_t note_external(const metadata_state *metadata, const node *owner) {
    const table_value *const value = note_find(metadata, owner, NOTE_EXTERNAL);
    return value ? value->number : 0;
}

static void count_external(metadata_state *metadata, usage_state *usage, const node *owner, size_t before,
                           size_t after) {
    pages_change_external(&metadata->space->pages, before, after);
    usage_change_beyond_cell(usage, owner, before, after);
}

bool note_set_external(metadata_state *metadata, usage_state *usage, node *owner, size_t bytes) {
    if (bytes == note_external(metadata, owner)) {
        return true;
    }
    table_value *const place = find_or_add(metadata, owner, NOTE_EXTERNAL);
    if (place) {
        count_external(metadata, usage, owner, place->number, bytes);
        place->number = bytes;
    }
    return place != NULL;
}

bool note_set_number(metadata_state *metadata, node *owner, note_kind kind, size_t number) {
    assert(kind >= NOTE_EXACT_SIZE);
    table_value *const place = find_or_add(metadata, owner, kind);
    if (place) {
        place->number = number;
    }
    return place != NULL;
}

void note_remove_number(metadata_state *metadata, node *owner, note_kind kind) {
    if (!note_find(metadata, owner, kind)) {
        return;
    }
    take(metadata, node_key(metadata->space, owner), kind);
    for (note_kind other = 0; other < NOTE_KINDS; other++) {
        if (note_find(metadata, owner, other)) {
            return;
        }
    }
    /* A label may need the flag too. */
    if (!block_of(owner)->metadata[METADATA_LABELS]) {
        node_clear(owner, NODE_NOTED);
    }
}

void note_free_shadow(const metadata_state *metadata, const node *owner) {
    const table_value *const note = note_find(metadata, owner, NOTE_SHADOW);
    if (note) {
        space_free_raw(metadata->space, note->pointer,
                       shadow_size(((const field_shadow *)note->pointer)->words));
    }
}

/* Names that last take at most about 200 KiB of a heap. */
enum { LASTING_TEXTS_MAX = 1024, LASTING_LENGTH_MAX = 127 };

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

static label_text *text_acquire(metadata_state *metadata, const char *name) {
    const size_t length = strlen(name);
    const table_key key = siphash((siphash_key){0}, name, length) | 1;
    label_text *const known = table_get(&metadata->texts, key).pointer;
    if (known && strcmp(known->name, name) == 0) {
        if (known->users > 0) {
            known->users++;
        }
        return known;
    }
    label_text *const fresh = space_alloc(metadata->space, sizeof *fresh + length + 1);
    if (!fresh) {
        return NULL;
    }
    table_value *const shared = known ? NULL : table_insert(metadata->space, &metadata->texts, key);
    if (shared) {
        shared->pointer = fresh;
    }
    const bool lasts = shared && length <= LASTING_LENGTH_MAX && metadata->lasting_texts < LASTING_TEXTS_MAX;
    metadata->lasting_texts += lasts;
    fresh->users = !lasts;
    fresh->key = shared ? key : 0;
    memcpy(fresh->name, name, length + 1);
    return fresh;
}

static void remember_name(metadata_state *metadata, const char *name, const label_text *text) {
    const size_t index = recent_name_index(name);
    metadata->recent[index ^ 1] = metadata->recent[index];
    metadata->recent[index] = text;
}

/* 0 without memory. */
static uintptr_t acquire(metadata_state *metadata, node *owner, label given) {
    const uintptr_t at_hand = label_word_for(metadata, given);
    const label_text *const text = at_hand ? NULL : text_acquire(metadata, given.name);
    if (text && text->users > 0) {
        node_set(owner, NODE_NOTED);
    } else if (text) {
        remember_name(metadata, given.name, text);
    }
    return text ? (uintptr_t)text : at_hand;
}

static void replace(metadata_state *metadata, label_word *word, uintptr_t value) {
    label_text *const text = text_in(atomic_exchange_explicit(word, value, memory_order_relaxed));
    if (text && text->users > 0 && --text->users == 0) {
        table_remove(metadata->space, &metadata->texts, text->key);
        space_free(metadata->space, text, sizeof *text + strlen(text->name) + 1);
    }
}

void label_set(metadata_state *metadata, node *owner, label given) {
    if (block_metadata(metadata->space, block_of(owner), METADATA_LABELS, REFUSABLE)) {
        replace(metadata, label_word_of(owner), acquire(metadata, owner, given));
    }
}

void label_set_word(metadata_state *metadata, const node *owner, uintptr_t word) {
    if (block_metadata(metadata->space, block_of(owner), METADATA_LABELS, REFUSABLE)) {
        assert(!text_in(*label_word_of(owner)) || text_in(*label_word_of(owner))->users == 0);
        atomic_store_explicit(label_word_of(owner), word, memory_order_relaxed);
    }
}

static void label_free(metadata_state *metadata, const node *owner) {
    label_word *const word = label_word_of(owner);
    if (word) {
        replace(metadata, word, 0);
    }
}

void labels_stop(metadata_state *metadata) {
    const chunk_state *const chunks = &metadata->space->pages.runs.chunks;
    for (const block *home = NULL; (home = chunks_block_after(chunks, home));) {
        label_word *const words = home->metadata[METADATA_LABELS];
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

/* A recursive program can have any number of call stacks. Past this many, which take at most 7 MiB, a new one
 * is cut to its innermost frame and has no name. The program's code has only so many of those. */
enum { WHOLE_ORIGINS_MAX = 8192 };

/* A node has one for each origin that has made or grown it. */
typedef struct sample {
    struct sample *next;
    sample_origin *from;
    sample_amount amount;
} sample;

static table_key origin_key(const uintptr_t *returns, size_t depth, const char *name) {
    const siphash_key fixed = {0};
    return (siphash(fixed, returns, depth * sizeof *returns) ^ siphash(fixed, name, strlen(name))) | 1;
}

/* NULL without memory. */
static sample_origin *origin_for(metadata_state *metadata, const call_stack *calls, const char *name) {
    space_state *const space = metadata->space;
    table *const origins = &metadata->origins_by_hash;
    size_t depth = calls->depth;
    table_key key = origin_key(calls->returns, depth, name);
    if (origins->count >= WHOLE_ORIGINS_MAX && !table_find(origins, key)) {
        depth = 1;
        name = "";
        key = origin_key(calls->returns, depth, name);
    }
    sample_origin *const known = table_get(origins, key).pointer;
    if (known) {
        return known;
    }
    sample_origin *const fresh = space_alloc_raw(space, origin_size(depth), REFUSABLE);
    table_value *const place = fresh ? table_insert(space, origins, key) : NULL;
    if (!place) {
        space_free_raw(space, fresh, origin_size(depth));
        return NULL;
    }
    *fresh = (sample_origin){.depth = depth};
    (void)snprintf(fresh->name, sizeof fresh->name, "%s", name);
    memcpy(fresh->returns, calls->returns, depth * sizeof *fresh->returns);
    list_push_back(&metadata->origins, &fresh->link);
    return place->pointer = fresh;
}

static sample *first_sample(const metadata_state *metadata, const node *owner) {
    const table_value *const note = note_find(metadata, owner, NOTE_SAMPLES);
    return note ? note->pointer : NULL;
}

/* NULL without memory. */
static sample *sample_for(metadata_state *metadata, node *owner, sample_origin *from) {
    sample *const first = first_sample(metadata, owner);
    for (sample *known = first; known; known = known->next) {
        if (known->from == from) {
            return known;
        }
    }
    sample *const fresh = space_alloc(metadata->space, sizeof *fresh);
    if (!fresh || !note_set_number(metadata, owner, NOTE_SAMPLES, (uintptr_t)fresh)) {
        space_free(metadata->space, fresh, sizeof *fresh);
        return NULL;
    }
    *fresh = (sample){.next = first, .from = from};
    return fresh;
}

static void add(sample_amount *sum, sample_amount more) {
    sum->object_parts += more.object_parts;
    sum->bytes += more.bytes;
}

void sample_add(metadata_state *metadata, node *owner, const call_stack *calls, const char *name,
                sample_amount amount) {
    sample_origin *const from = origin_for(metadata, calls, name ? name : "");
    sample *const taken = from ? sample_for(metadata, owner, from) : NULL;
    if (taken) {
        add(&taken->amount, amount);
        add(&from->allocated, amount);
        add(&from->in_use, amount);
    }
}

void samples_shrink(const metadata_state *metadata, const node *owner, double share) {
    for (sample *each = first_sample(metadata, owner); each; each = each->next) {
        const uint64_t lost = excess(each->amount.bytes, (uint64_t)((double)each->amount.bytes * share));
        each->amount.bytes -= lost;
        each->from->in_use.bytes -= lost;
    }
}

static void samples_free(const metadata_state *metadata, const node *owner) {
    for (sample *next = first_sample(metadata, owner); next;) {
        sample *const ended = next;
        next = ended->next;
        assert(ended->from->in_use.bytes >= ended->amount.bytes);
        ended->from->in_use.object_parts -= ended->amount.object_parts;
        ended->from->in_use.bytes -= ended->amount.bytes;
        space_free(metadata->space, ended, sizeof *ended);
    }
}

void metadata_free(metadata_state *metadata, usage_state *usage, const node *dead) {
    label_free(metadata, dead);
    samples_free(metadata, dead);
    note_free_shadow(metadata, dead);
    const table_key key = node_key(metadata->space, dead);
    count_external(metadata, usage, dead, take(metadata, key, NOTE_EXTERNAL).number, 0);
    for (note_kind kind = NOTE_EXACT_SIZE; kind < NOTE_KINDS; kind++) {
        take(metadata, key, kind);
    }
}

void label_log_flush(label_log_state *log, metadata_state *metadata, bool only_survivors) {
    for (const logged_label *next = log->entries, *end = next + log->length; next < end; next++) {
        if (!only_survivors || node_is_reached(next->owner)) {
            label_set_word(metadata, next->owner, next->word);
        }
    }
    log->length = 0;
}
