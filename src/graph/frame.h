/* Frames: sets of counted holds that are let go of in O(1), and then released a little at a time.
 *
 * A frame that is dropped while a major marks was part of its snapshot. Its release shades the members, and
 * marking does not end before it. One that was garbage at the snapshot is stale: it is no root, so the sweep
 * may free members that it still names, and from then on only the marked ones are released. */
#ifndef GENGC_GRAPH_FRAME_H
#define GENGC_GRAPH_FRAME_H

#include "graph/graph.h"

/* The frame of an open scope. */
frame *frame_new(graph *world);
/* Holds `member` once, however often it is added. False without memory. */
bool frame_hold(graph *world, frame *holder, node *member);
void frame_drop(graph *world, frame *dropped);

/* For the moment of a snapshot: every frame that is dropped by now is stale. */
void frames_go_stale(graph *world);

/* Whether holds were garbage at the snapshot of the major under way, or let go of since. */
typedef enum { HOLDS_DROPPED, HOLDS_STALE } hold_age;

/* Returns less than the budget only when no frame of that age is left. */
work_units frames_release(graph *world, hold_age age, work_units budget);
/* Lets go of the children of a dead old node. A link set becomes a frame, to be released later. */
work_units dead_links_release(graph *world, node *dead, hold_age age);

static inline bool frames_are_waiting(const graph *world) {
    return world->dropped_frames.first || world->stale_frames.first;
}

#endif
