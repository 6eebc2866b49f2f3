/* Notes are facts that few nodes have, and that therefore lie in side tables. NODE_NOTED saves every other
 * node the search. */
#ifndef GENGC_GRAPH_NOTES_H
#define GENGC_GRAPH_NOTES_H

#include "graph/usage.h"

typedef enum {
    NOTE_EXTERNAL,   /* the bytes that the object owns outside the heap */
    NOTE_EXACT_SIZE, /* under a sanitizer, the size that the program asked for */
    NOTE_REPORTED,   /* `verify` has reported a missed link to it, and has not seen it reachable since */
    NOTE_MISMATCHED, /* verify=strict has reported that its links and pointers differ, and they still do */
    NOTE_SITE,       /* under `stress`, where an object with a name was made */
    NOTE_SAMPLES,    /* the first of its samples in the heap profile */
    NOTE_KINDS
} note_kind;

typedef struct {
    space_state *space;
    usage_state *usage;
    table by_node[NOTE_KINDS];
} note_state;

/* `notes` is all zeros. */
void notes_init(note_state *notes, space_state *space, usage_state *usage);

size_t note_external(const note_state *notes, const node *owner);
/* NULL if there is none. */
const table_value *note_find(const note_state *notes, const node *owner, note_kind kind);

/* These change nothing when they return false, which is without memory. */
bool note_set_external(note_state *notes, node *owner, size_t bytes);
/* The kinds from NOTE_EXACT_SIZE on are only a number. */
bool note_set_number(note_state *notes, node *owner, note_kind kind, size_t number);
void note_remove_number(note_state *notes, node *owner, note_kind kind);

/* For a node that is being freed. */
void notes_free(note_state *notes, const node *owner);

#endif
