/* Applies changes of links to the graph, and keeps the children's counts as it does. This is the one consumer
 * of what the link cache (mutator/link_cache.h) gathers. */
#ifndef GENGC_GRAPH_LINK_LOG_H
#define GENGC_GRAPH_LINK_LOG_H

#include "graph/graph.h"

/* The link from `parent` to `prev` goes, and one to `now` comes. Either child may be NULL. */
typedef struct {
    node *parent;
    node *prev;
    node *now;
} link_change;

/* Changes to old parents, oldest first. */
typedef struct {
    const link_change *begin;
    const link_change *end;
} link_log;

/* The order matters: a later change may remove the link that an earlier one adds. Errors are reported. */
void link_log_apply(graph_state *graph, link_log log);

/* The same for the log of one thread of a shared heap, in which the logs of others may come earlier or later.
 * A change with no children only holds its parent, until the open epoch has ended. */
void link_log_apply_shared(graph_state *graph, link_log log);
/* Applies one change to a parent of any age. Errors are reported, and `now` is safe whatever happens. */
gc_error link_apply(graph_state *graph, link_change change);

#endif
