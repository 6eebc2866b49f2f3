/* What few nodes have, kept beside them: a label, external bytes, and the exact size under a sanitizer. */
#ifndef GENGC_GRAPH_NOTES_H
#define GENGC_GRAPH_NOTES_H

#include "graph/graph.h"

/* A name, or else the return address of the call that allocated; both are NULL without a label. Nodes with
 * equal names nearly always share the text. */
typedef struct {
    const char *name;
    const void *site;
} label;

label note_label(const graph *world, const node *owner);
size_t note_external(const graph *world, const node *owner);

/* These change nothing when they return false, which is without memory. */
bool note_set_label(graph *world, node *owner, label given);
bool note_set_external(graph *world, node *owner, size_t bytes);
bool note_set_exact_size(graph *world, node *owner, size_t size);

void notes_free(graph *world, const node *owner);

#endif
