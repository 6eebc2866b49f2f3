/* Keeps track of where the old generation may have garbage.
 *
 * A candidate is an old node whose count has fallen to zero. It is dead unless something uncounted holds it,
 * and early freeing will look at it.
 *
 * A suspect is an event after which there may be garbage that early freeing will not find. The usual one is
 * that a node loses a hold but keeps a count, as the last way into a cycle is cut. If there has been none
 * since the last snapshot, and no candidate is waiting, then a major would find nothing. While there are only
 * a few, their nodes are known, and collect/suspects.h may dismiss them. */
#ifndef GENGC_GRAPH_CANDIDATES_H
#define GENGC_GRAPH_CANDIDATES_H

#include "graph/node.h"
#include "memory/space.h"

enum { KNOWN_SUSPECTS_MAX = 16 };

typedef struct {
    bool are_collected; /* the option early_free */
    size_t suspects;
    bool snapshot_was_clean; /* the latest major began with no sign of garbage */
    /* The node of each suspect, which may have been freed since. 0 for one that only a major can settle. */
    cell_id suspected[KNOWN_SUSPECTS_MAX];
    /* An id on these may be that of a node which has been linked again, or freed, since it was pushed. */
    id_stack waiting;
    id_stack deferred; /* until marking has ended */
} candidate_state;

/* `candidates` is all zeros. */
void candidates_init(candidate_state *candidates, space_state *space);
void candidates_turn(candidate_state *candidates, bool on);

/* Each does nothing if the node is a candidate already. One that cannot be recorded is a suspect instead. */
void candidate_add(candidate_state *candidates, node *subject);
void candidate_defer(candidate_state *candidates, node *subject);
/* Takes one id, and returns NULL if that turns out to be no candidate any more. At least one is left. */
node *candidate_take(candidate_state *candidates);
void candidates_forget_all(candidate_state *candidates);

static inline bool candidates_are_ready(const candidate_state *candidates, bool is_marking) {
    return candidates->are_collected && (!id_stack_is_empty(&candidates->waiting) ||
                                         (!id_stack_is_empty(&candidates->deferred) && !is_marking));
}

static inline size_t candidates_count(const candidate_state *candidates) {
    return id_stack_count(&candidates->waiting) + id_stack_count(&candidates->deferred);
}

/* For an event that has left no garbage unless `subject` is on a cycle, or has a count that is stuck. */
ALWAYS_INLINE void suspect_note_node(candidate_state *candidates, const node *subject) {
    candidates->suspected[candidates->suspects++ % KNOWN_SUSPECTS_MAX] = id_of(subject);
}

ALWAYS_INLINE void suspect_note(candidate_state *candidates) {
    suspect_note_node(candidates, NULL);
}

/* No further attempt is to be made at dismissing those that there are. */
static inline void suspects_leave_to_major(candidate_state *candidates) {
    candidates->suspected[0] = id_of(NULL);
}

static inline void suspects_forget(candidate_state *candidates) {
    candidates->suspects = 0;
}

/* The major will find whatever earlier suspects have left. */
static inline void suspects_note_snapshot(candidate_state *candidates, bool cleanup_waits) {
    candidates->snapshot_was_clean = candidates->suspects == 0 && !cleanup_waits;
    suspects_forget(candidates);
}

#endif
