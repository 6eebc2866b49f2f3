/* The links of a node: three inline, then a spill that is an array while short and a link set beyond. Nothing
 * here counts. A link never moves out of a set, so a walk that stops inside one misses none that stays. */
#ifndef GENGC_GRAPH_LINKS_H
#define GENGC_GRAPH_LINKS_H

#include "graph/graph.h"

/* All zeros is the start. */
typedef struct {
    bool in_set;
    table_key key;
} link_cursor;

/* These change nothing when they return false: without memory, and if the link is not there. */
bool links_add(graph *world, node *parent, const node *child);
bool links_remove(graph *world, node *parent, const node *child);

/* The first batch has all the links that are not in a set, and may be empty. */
bool links_next(const graph *world, const node *parent, link_cursor *cursor, link_batch *batch);

/* How many ids a walk gives. */
size_t links_count(const graph *world, const node *parent);

/* Puts `now` in the place of `prev` in a spilled array, if that has it. */
bool links_replace_in_array(const graph *world, const node *parent, const node *prev, const node *now);

/* The link set of a node, or NULL. */
link_set *links_set(const graph *world, const node *parent);

/* Forgets the spill of a dead node. */
void links_free_spill(graph *world, node *parent);

/* Moves the link set of a dead node to `target`, with the holds that it stands for. */
void links_move_set(graph *world, node *parent, link_set *target);

#endif
