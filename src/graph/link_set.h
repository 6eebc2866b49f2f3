/* A counted set of any size. Members that lie close together share one word of bits; a member that is there
 * more than once also has an entry with the number of its repeats. All zeros is an empty set. */
#ifndef GENGC_GRAPH_LINK_SET_H
#define GENGC_GRAPH_LINK_SET_H

#include "memory/table.h"

enum { LINK_BATCH_MAX = 64 };

typedef struct {
    table entries;
    size_t members; /* distinct ones */
    size_t repeated_members;
} link_set;

/* Each of these ids, `times` over. An id can come in two batches. */
typedef struct {
    size_t count;
    uint64_t times;
    cell_id ids[LINK_BATCH_MAX];
} link_batch;

typedef enum { SET_ADDED, SET_WAS_MEMBER, SET_NO_MEMORY } set_outcome;

set_outcome link_set_add_once(space *memory, link_set *set, cell_id member);
bool link_set_add(space *memory, link_set *set, cell_id member);
void link_set_prefetch(const space *memory, const link_set *set, cell_id member);
bool link_set_remove(space *memory, link_set *set, cell_id member);

/* Walks from `*cursor`, which starts at 0. Whatever changes, it meets each member that stays. */
bool link_set_next(const space *memory, const link_set *set, table_key *cursor, link_batch *batch);
/* The same, and removes the batch. Nothing may be added to the set from then on. */
bool link_set_take_next(space *memory, link_set *set, table_key *cursor, link_batch *batch);

#endif
