/* Under `stress`, remembers the objects that were reclaimed last, so that gc_why can name what a stale
 * pointer meant. */
#ifndef GENGC_GRAPH_GRAVES_H
#define GENGC_GRAPH_GRAVES_H

#include "graph/payload.h"

typedef struct {
    extent payload;
    const void *site; /* where it was made, or NULL */
    char name[104];   /* the start of its label, if that is a name */
} grave;

typedef struct {
    const payload_state *payloads;
    grave *ring; /* NULL until the first is added */
    size_t added;
} grave_state;

/* `graves` is all zeros. */
void graves_init(grave_state *graves, const payload_state *payloads);

/* The node still has its notes. Without memory it is forgotten. */
void grave_add(grave_state *graves, const node *dead);
/* The latest whose payload had the address, or NULL. */
const grave *grave_at(const grave_state *graves, const void *address);

#endif
