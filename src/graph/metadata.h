/* What is known of a node outside its cell: its notes, its label, and its samples in the heap profile.
 *
 * Notes are facts that few nodes have, and that therefore lie in side tables. NODE_NOTED saves every other
 * node the search. */
#ifndef GENGC_GRAPH_METADATA_H
#define GENGC_GRAPH_METADATA_H

#include "base/thread.h"
#include "graph/usage.h"

#include <stdatomic.h>
#include <string.h>

typedef enum {
    NOTE_EXTERNAL,   /* the bytes that the object owns outside the heap */
    NOTE_EXACT_SIZE, /* under a sanitizer, the size that the program asked for */
    NOTE_REPORTED,   /* `verify` has reported a missed link to it, and has not seen it reachable since */
    NOTE_MISMATCHED, /* verify=strict has reported that its links and pointers differ, and they still do */
    NOTE_SITE,       /* under `stress`, where an object with a name was made */
    NOTE_SAMPLES,    /* the first of its samples in the heap profile */
    NOTE_SHADOW,     /* under `verify`, the field_shadow of a typed node */
    NOTE_LEAKED,     /* `verify` has reported a cycle from it through memory from malloc */
    NOTE_TIE,        /* its tie to a use count (weak/tie.h) */
    NOTE_KINDS
} note_kind;

/* What calls have stored in each word of a typed node, so that `verify` can tell a plain write. */
typedef struct {
    size_t words;
    const void *values[];
} field_shadow;

static inline size_t shadow_size(size_t words) {
    return sizeof(field_shadow) + words * sizeof(void *);
}

/* A node's label is a name, or else the place that made it. It is one word in its block's side metadata, so
 * labelling takes no search.
 *
 * Most labels need nothing done when their node dies: places, and the first names that a heap meets, which
 * last as long as it does. Any later name counts its users, and they have NODE_NOTED.
 *
 * So a free cell may keep the word of its last node. While labels are on, each new node overwrites that.
 * While they are off, a word is 0 unless its node is permanent or has NODE_NOTED. */

/* A name, or else the return address of the call that made the object. Both are NULL if it has no label. */
typedef struct {
    const char *name;
    const void *site;
} label;

typedef struct {
    size_t users;  /* 0 if it lasts */
    table_key key; /* 0 if it is not shared, because another text had the same hash or there was no memory */
    char name[];
} label_text;

/* 0, or a pointer to a label_text, or a site shifted left and with SITE_TAG set. */
typedef _Atomic uintptr_t label_word;

enum { SITE_TAG = 1, RECENT_NAME_BITS = 9 };

/* The data of the heap profile. A sample is an allocation that stands for many, and an origin is a call stack
 * with the sum of its samples. A sampled node has a note that leads to its samples, so that its death is
 * taken off their origins. */

/* A sample seldom stands for a whole number of objects, so those are counted in parts. */
enum { PARTS_PER_OBJECT = 1024 };

typedef struct {
    uint64_t object_parts;
    uint64_t bytes;
} sample_amount;

enum { ORIGIN_NAME_SIZE = 128 };

typedef struct {
    list_link link;
    sample_amount allocated;
    sample_amount in_use;
    char name[ORIGIN_NAME_SIZE]; /* the start of the one that the objects were made with, or empty */
    size_t depth;
    uintptr_t returns[];
} sample_origin;

typedef struct {
    space_state *space;
    table notes[NOTE_KINDS]; /* by node */
    table origins_by_hash;
    list origins; /* they last as long as the heap */
    table texts;  /* of labels, by their hash, so that equal names share one copy */
    size_t lasting_texts;
    /* Lasting texts, in pairs, by the address at which the program last gave them. Threads of a shared heap
     * read this without the lock. */
    _Atomic(const label_text *) recent[1 << RECENT_NAME_BITS];
} metadata_state;

/* Frees the label, samples and notes of a dead node that has NODE_NOTED. */
void metadata_free(metadata_state *metadata, usage_state *usage, const node *dead);

/* Notes. */

size_t note_external(const metadata_state *metadata, const node *owner);
/* NULL if there is none. */
const table_value *note_find(const metadata_state *metadata, const node *owner, note_kind kind);

/* Setting a note returns false, with nothing changed, without memory. */
bool note_set_external(metadata_state *metadata, usage_state *usage, node *owner, size_t bytes);
/* The kinds from NOTE_EXACT_SIZE on are only a number. */
bool note_set_number(metadata_state *metadata, node *owner, note_kind kind, size_t number);
void note_remove_number(metadata_state *metadata, node *owner, note_kind kind);

/* Frees the shadow, if the node has one. Its note is the caller's to remove or replace. */
void note_free_shadow(const metadata_state *metadata, const node *owner);

/* Labels. */

/* For when labels are turned off. It goes over every block that has had one. */
void labels_stop(metadata_state *metadata);

label label_of(const node *owner);
/* Without memory the node is left with no label. */
void label_set(metadata_state *metadata, node *owner, label given);
/* Sets a label that label_word_for has given. */
void label_set_word(metadata_state *metadata, const node *owner, uintptr_t word);

/* NULL if the block has had no label. */
ALWAYS_INLINE label_word *label_word_of(const node *owner) {
    const block *const home = block_of(owner);
    label_word *const words = __atomic_load_n(&home->metadata[METADATA_LABELS], __ATOMIC_ACQUIRE);
    return words ? words + cell_index(id_of(owner), home->size_class) : NULL;
}

ALWAYS_INLINE size_t recent_name_index(const char *name) {
    return key_of_number((uintptr_t)name) >> (64 - RECENT_NAME_BITS);
}

/* The program may have put another name at the same address, so the text is compared. */
ALWAYS_INLINE uintptr_t recent_name(const metadata_state *metadata, size_t index, const char *name) {
    const label_text *const text = atomic_load_explicit(&metadata->recent[index], memory_order_acquire);
    return text && strcmp(text->name, name) == 0 ? (uintptr_t)text : 0;
}

/* The word for a label that lasts and is at hand, and otherwise 0. */
ALWAYS_INLINE uintptr_t label_word_for(const metadata_state *metadata, label given) {
    if (!given.name) {
        return (uintptr_t)given.site << 1 | SITE_TAG;
    }
    const size_t index = recent_name_index(given.name);
    const uintptr_t first = recent_name(metadata, index, given.name);
    return LIKELY(first) ? first : recent_name(metadata, index ^ 1, given.name);
}

/* The common case of label_set, which needs no lock. False, with nothing changed, in any other. */
ALWAYS_INLINE bool label_set_inline(const metadata_state *metadata, const node *owner, label given) {
    const uintptr_t value = label_word_for(metadata, given);
    label_word *const word = label_word_of(owner);
    if (UNLIKELY(!value || !word || node_has(owner, NODE_NOTED))) {
        return false;
    }
    atomic_store_explicit(word, value, memory_order_relaxed);
    return true;
}

/* Samples. */

/* For an object that is new or has grown. `name` may be NULL. Without memory the sample is lost. */
void sample_add(metadata_state *metadata, node *owner, const call_stack *calls, const char *name,
                sample_amount amount);
/* The object now has only this share of its bytes. */
void samples_shrink(const metadata_state *metadata, const node *owner, double share);

static inline size_t origin_size(size_t depth) {
    return sizeof(sample_origin) + depth * sizeof(uintptr_t);
}

/* ---- The label log has the labels of nodes that have been made since the last minor.
 *
 * The cells that a busy heap reuses lie all over it, so a write to the side metadata would be a cache miss
 * for each. Here they are written in a row, and a minor passes on only those of the survivors. Whoever else
 * is about to read or set a label has to flush the log first. A shared heap does not use it. */

/* As many of the smallest cells as there are when the end of a scope brings on a minor. */
enum { LABEL_LOG_CAPACITY = 8192 };

typedef struct {
    node *owner;
    uintptr_t word; /* from label_word_for */
} logged_label;

typedef struct {
    size_t length;
    logged_label entries[LABEL_LOG_CAPACITY];
} label_log_state;

/* A minor asks for `only_survivors`, between its trace and its sweep. */
void label_log_flush(label_log_state *log, metadata_state *metadata, bool only_survivors);

ALWAYS_INLINE bool label_log_has_room(const label_log_state *log) {
    return log->length < LABEL_LOG_CAPACITY;
}

ALWAYS_INLINE void label_log_add(label_log_state *log, node *fresh, uintptr_t word) {
    assert(word && label_log_has_room(log));
    log->entries[log->length++] = (logged_label){fresh, word};
}

/* False, with nothing changed, unless the node is the last in the log. */
ALWAYS_INLINE bool label_log_rename_last(label_log_state *log, const node *owner, uintptr_t word) {
    if (!word || log->length == 0 || log->entries[log->length - 1].owner != owner) {
        return false;
    }
    log->entries[log->length - 1].word = word;
    return true;
}

#endif
