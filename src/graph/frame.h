/* A frame is a set of counted holds that belongs to no node: what a scope holds once it has been packed, or
 * the link set of a dead parent. However large it is, it can be dropped in one step. Its members are released
 * later, a few at a time.
 *
 *   open --its scope ends--> dropped --a major starts--> stale
 *
 * A frame that is dropped during marking was part of the snapshot. So releasing it applies the barrier, and
 * marking does not end before it has been released. A stale frame was garbage at the snapshot and keeps
 * nothing alive. The sweep may therefore free its members, and from then on only the marked ones have a count
 * to lower. */
#ifndef GENGC_GRAPH_FRAME_H
#define GENGC_GRAPH_FRAME_H

#include "graph/graph.h"

typedef struct frame {
    list_link link;
    struct frame *outer; /* in a scope stack's chain of frames, which mutator/stack.c keeps, or in `ending` */
    size_t depth;        /* of its scope */
    epoch_number ends_with; /* in a shared heap, once its scope has ended */
    link_set held;
    link_set_cursor mark_cursor;
    link_set_cursor release_cursor;
} frame;

typedef struct {
    list open;
    list dropped;
    list stale;
    size_t members;      /* of open, dropped and stale frames */
    size_t open_members; /* of open frames */
    /* In a shared heap, a frame stays open until the epoch in which its scope ended is over too. */
    frame *ending; /* a chain of those, oldest first */
    frame *last_ending;
} frame_state;

/* Whether holds were let go of since the snapshot of the major under way, or were garbage already at that
 * time. */
typedef enum { HOLDS_DROPPED, HOLDS_STALE } hold_age;

/* A frame for an open scope, or NULL without memory. */
frame *frame_new(frame_state *frames, graph_state *graph);
/* A frame holds a member once, however often it is added. */
set_outcome frame_hold(frame_state *frames, graph_state *graph, frame *holder, node *member);
void frame_drop(frame_state *frames, graph_state *graph, frame *dropped);
/* Drops frames whose epoch has ended. Returns less than the budget only when none is left. */
work_units frames_drop_ended(frame_state *frames, const graph_state *graph, work_units budget);

/* Returns less than the budget only when no frame of that age is left. */
work_units frames_release(frame_state *frames, graph_state *graph, hold_age age, work_units budget);
/* Ends the holds that a dead old node has on its children. A link set becomes a frame, to be released
 * later. */
work_units frames_release_children(frame_state *frames, graph_state *graph, node *dead, hold_age age);

enum { FIELDS_RELEASED_AT_ONCE = 256 };

/* The same for the last few declared fields of a dead typed node, which then has fewer words. So a node of
 * any size can be taken apart in steps, and is a sound one in between. */
work_units release_last_fields(graph_state *graph, node *dead, hold_age age);

/* For the moment of a snapshot: what dropped frames hold is no part of it. */
void frames_go_stale(frame_state *frames);
/* Shades a few of the nodes that frames held at the snapshot. Returns 0 when there are no more. */
work_units frames_shade_next(frame_state *frames, graph_state *graph);

static inline bool frames_have_ended(const frame_state *frames, const graph_state *graph) {
    return frames->ending && frames->ending->ends_with <= graph->epochs.ended;
}

static inline bool frames_are_waiting(const frame_state *frames, const graph_state *graph) {
    return frames->dropped.first || frames->stale.first || frames_have_ended(frames, graph);
}

#endif
