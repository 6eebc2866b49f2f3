/* Nodes that stay until the heap ends. Their counts are stuck.
 *
 * gc_freeze makes every node frozen. No collection writes to a frozen node, so a forked child keeps sharing
 * its page. No major scans one either, which is right as long as all its children are permanent too.
 *
 * A pinned node may have any children, so every major scans it. */
#ifndef GENGC_GRAPH_PERMANENT_H
#define GENGC_GRAPH_PERMANENT_H

#include "graph/graph.h"

/* Pinning needs no memory. So when there is none to record a hold, the node is pinned: it leaks, but never
 * dangles. */
void node_pin(graph_state *graph, node *subject);

/* The node is old, and not pinned. */
void node_freeze(node *subject);
/* Comes before any change to what a node holds. If the node is frozen, it becomes pinned instead. */
void node_thaw(graph_state *graph, node *changing);

#endif
