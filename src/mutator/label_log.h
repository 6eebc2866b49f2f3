/* The labels of nodes that the fast path has made since the last minor.
 *
 * The cells that a busy heap reuses lie all over it, so a write to the annex would be a cache miss for each.
 * Here they are written in a row, and a minor passes on only those of the survivors. Whoever else is about to
 * read or set a label has to call label_log_flush first. A shared heap does not use it. */
#ifndef GENGC_MUTATOR_LABEL_LOG_H
#define GENGC_MUTATOR_LABEL_LOG_H

#include "graph/metadata.h"

/* As many of the smallest cells as there are when the end of a scope brings on a minor. */
enum { LABEL_LOG_CAPACITY = 8192 };

typedef struct {
    node *owner;
    uintptr_t word; /* from label_word_for */
} logged_label;

/* All zeros is an empty one. */
typedef struct {
    size_t length;
    logged_label entries[LABEL_LOG_CAPACITY];
} label_log_state;

void label_log_flush(label_log_state *log, metadata_state *labels);
/* For a minor, between its trace and its sweep. */
void label_log_flush_survivors(label_log_state *log, metadata_state *labels);

/* These two return false, with nothing changed, if label_set is needed. The first is for a new node. */
ALWAYS_INLINE bool label_log_add(label_log_state *log, node *fresh, uintptr_t word) {
    if (UNLIKELY(!word || log->length == LABEL_LOG_CAPACITY)) {
        return false;
    }
    log->entries[log->length++] = (logged_label){fresh, word};
    return true;
}

ALWAYS_INLINE bool label_log_rename_last(label_log_state *log, const node *owner, uintptr_t word) {
    if (!word || log->length == 0 || log->entries[log->length - 1].owner != owner) {
        return false;
    }
    log->entries[log->length - 1].word = word;
    return true;
}

#endif
