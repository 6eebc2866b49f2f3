/* Stores the links of nodes. Three fit in the node. With more, the last slot points to a spill, which is an
 * array while it is short and a link set after that. Nothing here changes a count.
 *
 * A link never moves out of a link set. So a walk that stops inside one, as marking does, misses no link that
 * stays. */
#ifndef GENGC_GRAPH_LINKS_H
#define GENGC_GRAPH_LINKS_H

#include "graph/link_set.h"
#include "graph/meter.h"
#include "graph/node.h"

typedef struct {
    space_state *space;
    meter_state *meter;
    size_t spilled; /* links in all spills; a link set counts each child once */
} link_state;

/* The place of a walk over the links of one node. All zeros is the start. */
typedef struct {
    bool in_set;
    table_key key;
} link_cursor;

/* `links` is all zeros. */
void links_init(link_state *links, space_state *space, meter_state *meter);

/* These change nothing when they return false: the first without memory, the second if there is no such
 * link. */
bool links_add(link_state *links, node *parent, const node *child);
bool links_remove(link_state *links, node *parent, const node *child);
/* Puts `now` in the place of `prev` if the parent has an array with that link, and otherwise returns
 * false. */
bool links_replace_in_array(const space_state *space, const node *parent, const node *prev, const node *now);

/* Gives the next batch of links, or false at the end. The first batch has all that are not in a link set, and
 * may be empty. */
bool links_next(const space_state *space, const node *parent, link_cursor *cursor, link_batch *batch);
/* How many ids such a walk gives. */
size_t links_count(const space_state *space, const node *parent);
/* The link set of a node, or NULL. */
link_set *links_set(const space_state *space, const node *parent);

/* These two are for a dead node. The second hands its link set to the caller, who is then to release the
 * children. */
void links_free_spill(link_state *links, node *parent);
link_set links_take_set(link_state *links, node *parent);

#endif
