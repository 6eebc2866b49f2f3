/* The data of the heap profile. A sample is an allocation that stands for many, and an origin is a call stack
 * with the sum of its samples. A sampled node has a note that leads to its samples, so that its death is
 * taken off their origins. */
#ifndef GENGC_GRAPH_SAMPLES_H
#define GENGC_GRAPH_SAMPLES_H

#include "base/stacks.h"
#include "graph/notes.h"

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
    note_state *notes;
    table origins_by_hash;
    list origins; /* they last as long as the heap */
} sample_state;

/* `samples` is all zeros. */
void samples_init(sample_state *samples, note_state *notes);

/* For an object that is new or has grown. `name` may be NULL. Without memory the sample is lost. */
void sample_add(sample_state *samples, node *owner, const call_stack *calls, const char *name,
                sample_amount amount);
/* The object now has only this share of its bytes. */
void samples_shrink(const sample_state *samples, const node *owner, double share);
/* For a node that is being freed, while it still has its notes. */
void samples_free(const sample_state *samples, const node *owner);

static inline size_t origin_size(size_t depth) {
    return sizeof(sample_origin) + depth * sizeof(uintptr_t);
}

#endif
