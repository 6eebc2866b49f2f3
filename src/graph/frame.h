/* Frames: sets of counted holds that are let go of in O(1), and then released a little at a time. Until it is
 * empty a dropped frame stays a root of majors, so no sweep frees what it still names. */
#ifndef GENGC_GRAPH_FRAME_H
#define GENGC_GRAPH_FRAME_H

#include "graph/graph.h"

frame *frame_new(graph *world);
/* Holds `member` once, however often it is added. False without memory. */
bool frame_hold(graph *world, frame *holder, node *member);
void frame_drop(graph *world, frame *dropped);

work_units frames_release(graph *world, work_units budget);

/* The children of a node that the sweep found dead may be gone already, unless they are marked. */
typedef enum { RELEASE_ALL, RELEASE_MARKED } release_filter;

/* Releases frames of a chain that runs through `outer`. */
work_units frame_chain_release(graph *world, frame **chain, release_filter filter, work_units budget);
/* Lets go of the children of a dead old node. A link set goes to `chain`, to be released later. */
work_units dead_links_release(graph *world, node *dead, frame **chain, release_filter filter);

#endif
