/* A set of ids of any size, in which an id may be more than once. All zeros is an empty set.
 *
 * It is a table whose values are 64 bits, one for each of 64 ids in a row. Objects that are made together lie
 * together, so many members usually share one entry. A member that is there more than once has a second
 * entry, with the number of its repeats. */
#ifndef GENGC_GRAPH_LINK_SET_H
#define GENGC_GRAPH_LINK_SET_H

#include "base/work.h"
#include "memory/space.h"

enum {
    LINK_BATCH_MAX = 64,
    /* Lowering the count of a member whose neighbour has just been released, and making it a candidate. */
    COST_RELEASED_MEMBER = 2 * COST_WARM,
    /* All that releasing one member costs at worst, which is when it has an entry to itself. */
    COST_SET_MEMBER = COST_TABLE + COST_COLD + COST_RELEASED_MEMBER
};

typedef struct {
    table entries;
    size_t members; /* each counted once */
    size_t repeated_members;
} link_set;

/* Stands for each of these ids `times` over. A repeated member comes in two batches of a walk. */
typedef struct {
    size_t count;
    uint64_t times;
    cell_id ids[LINK_BATCH_MAX];
} link_batch;

typedef enum { SET_ADDED, SET_WAS_MEMBER, SET_NO_MEMORY } set_outcome;

/* Adds the member only if it is not there. */
set_outcome link_set_add_once(space_state *space, link_set *set, cell_id member);
/* False without memory. */
bool link_set_add(space_state *space, link_set *set, cell_id member);
void link_set_prefetch(const space_state *space, const link_set *set, cell_id member);
/* Removes it once. False if it is not there. */
bool link_set_remove(space_state *space, link_set *set, cell_id member);

/* Gives the batch after `*cursor`, which starts at 0, or false at the end. The set may change between two
 * calls, and the walk still meets every member that stays. */
bool link_set_next(const space_state *space, const link_set *set, table_key *cursor, link_batch *batch);
/* The same, and removes the batch. Nothing may be added to the set from then on. */
bool link_set_take_next(space_state *space, link_set *set, table_key *cursor, link_batch *batch);

#endif
