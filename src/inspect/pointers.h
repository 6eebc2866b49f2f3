/* Finds the words of a payload that point to objects or into them, with or without a tag. It is only for
 * reports: no collection reads a payload. */
#ifndef GENGC_INSPECT_POINTERS_H
#define GENGC_INSPECT_POINTERS_H

#include "graph/graph.h"

typedef struct {
    const payload_state *payloads;
    extent bytes;
    size_t next;
    /* Of the pointer that was found last. */
    size_t offset;
    node *target;
} pointer_scan;

/* A weak container has no pointers. */
pointer_scan pointer_scan_of(const graph_state *graph, const node *source);
/* False at the end. */
bool pointer_scan_next(pointer_scan *scan);

#endif
