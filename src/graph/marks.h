/* What is known of which old nodes are alive: the marks of a major, and the candidates and suspects that
 * arise between majors. A major gives each old node a colour.
 *
 *   white  not marked: not reached yet, or dead once marking has ended
 *   gray   marked, and waiting for its links to be followed
 *   black  marked, and done with
 *
 * A major marks all that was reachable at its start, which is called its snapshot. The program runs
 * meanwhile, and could hide a node from the marker by moving its only link to a black parent. The barrier
 * prevents that: whatever loses a counted hold during marking turns gray. */
#ifndef GENGC_GRAPH_MARKS_H
#define GENGC_GRAPH_MARKS_H

#include "base/units.h"
#include "graph/links.h"
#include "memory/space.h"

/* Each phase ends before the next begins. The program and minors may run at any point of any phase. */
typedef enum {
    PHASE_IDLE,
    PHASE_MARK,             /* marks from the roots */
    PHASE_CLEAR_VALUES,     /* takes white nodes out of weak refs, sets and maps */
    PHASE_FIND_FINALIZABLE, /* finds the white nodes that have a finalizer */
    PHASE_REVIVE,           /* marks those and all that they reach, since their finalizers will need them */
    PHASE_RELEASE_FIELDS,   /* ends the holds of white typed nodes; the barrier is off from here */
    PHASE_CLEAR_KEYS,       /* removes ephemerons whose key or table is still white */
    PHASE_SWEEP,            /* frees the white nodes */
    PHASE_TIDY              /* clears the marks */
} major_phase;

typedef struct {
    major_phase phase;
    bool barrier_is_on;
    bool has_pinned;      /* some block has a pinned node */
    bool gray_overflowed; /* some block needs a rescan */
    /* A weak read has made the latest major keep a node that may have been garbage. */
    bool was_undercut;
    table_stamp snapshots; /* how many majors have started */
    space_state *space;    /* kept here for the barrier and promotion, which are hot paths */
    id_stack gray;         /* an id here may be that of a node which is young, or has been freed since */
} marks_state;

/* The last phase is followed by PHASE_IDLE. */
void marks_enter_next_phase(marks_state *marks);

/* For a node that the program has read from a weak container. It applies the barrier. */
void marks_note_weak_read(marks_state *marks, const node *read);

/* The marker finds pinned nodes by looking through the blocks that are flagged as having some. */
void marks_note_pinned(marks_state *marks, const node *pinned);

/* When the gray stack cannot grow, the node's block is flagged instead, and the marker later scans every
 * marked node of that block again.  */
void marks_note_overflow(marks_state *marks, const node *gray);
/* Returns whether any block has been flagged since the last call. */
bool marks_take_overflow(marks_state *marks);
/* Returns whether the block is flagged, and clears the flag. */
bool block_take_rescan(block *owner);

ALWAYS_INLINE bool major_is_under_way(const marks_state *marks) {
    return marks->phase != PHASE_IDLE;
}

ALWAYS_INLINE bool major_phase_is_between(const marks_state *marks, major_phase first, major_phase last) {
    return marks->phase >= first && marks->phase <= last;
}

ALWAYS_INLINE bool marks_have_gray(const marks_state *marks) {
    return !id_stack_is_empty(&marks->gray);
}

ALWAYS_INLINE cell_id marks_take_gray(marks_state *marks) {
    return id_stack_pop(&marks->gray, marks->space);
}

ALWAYS_INLINE uint64_t *mark_word(const node *subject) {
    return &chunk_of(subject)->marks[id_of(subject).bits % CHUNK_GRANULES / 64];
}

ALWAYS_INLINE uint64_t mark_bit(const node *subject) {
    return (uint64_t)1 << (id_of(subject).bits % 64);
}

ALWAYS_INLINE bool node_is_marked(const node *subject) {
    return (*mark_word(subject) & mark_bit(subject)) != 0;
}

ALWAYS_INLINE void node_set_mark(const node *subject) {
    *mark_word(subject) |= mark_bit(subject);
}

/* Makes a white node gray. It does not read the node, which would often be a cache miss. */
ALWAYS_INLINE void marks_shade(marks_state *marks, const node *subject) {
    assert(marks->barrier_is_on);
    if (!node_is_marked(subject)) {
        node_set_mark(subject);
        if (UNLIKELY(!id_stack_push(&marks->gray, marks->space, id_of(subject)))) {
            marks_note_overflow(marks, subject);
        }
    }
}

/* For a node that is losing a hold. A young or pending node was not in the snapshot, and needs no shading.
 * Shading it anyway would let a busy program make work for the marker faster than the marker does it. */
ALWAYS_INLINE void marks_barrier(marks_state *marks, const node *released) {
    if (UNLIKELY(marks->barrier_is_on) && node_is_promoted(released)) {
        marks_shade(marks, released);
    }
}

/* Whether the sweep of the major under way has yet to judge this node. A mark must be set only while that is
 * so: the sweep takes a marked cell for a survivor, and must not mistake a reused cell for one. */
ALWAYS_INLINE bool marks_await_sweep(const marks_state *marks, const node *subject) {
    return major_phase_is_between(marks, PHASE_MARK, PHASE_CLEAR_KEYS) ||
           (marks->phase == PHASE_SWEEP && cell_is_unswept(marks->space, subject));
}

/* Whether the major under way keeps this node, going by what it has marked so far. */
ALWAYS_INLINE bool major_keeps(const node *subject) {
    return node_is_marked(subject) || !node_is_promoted(subject) ||
           node_has(subject, NODE_FROZEN | NODE_PINNED);
}

/* Whether marking has ended without reaching this node. The sweep will free it, unless a finalizer needs
 * it. */
static inline bool node_is_doomed(const marks_state *marks, const node *subject) {
    return marks->phase > PHASE_MARK && marks_await_sweep(marks, subject) && !major_keeps(subject);
}

/* Candidates and suspects tell where the old generation may have garbage.
 *
 * A candidate is an old node whose count has fallen to zero. It is dead unless something uncounted holds it,
 * and early freeing will look at it.
 *
 * A suspect is an event after which there may be garbage that early freeing will not find. The usual one is
 * that a node loses a hold but keeps a count, as the last way into a cycle is cut. If there has been none
 * since the last snapshot, and no candidate is waiting, then a major would find nothing. While there are only
 * a few, their nodes are known, and collect/early_free.h may dismiss them. */

enum { KNOWN_SUSPECTS_MAX = 16 };

typedef struct {
    bool are_collected; /* the option early_free */
    size_t suspects;
    bool snapshot_was_clean; /* the latest major began with no sign of garbage */
    /* The node of each suspect, which may have been freed since. 0 for one that only a major can judge. */
    cell_id suspected[KNOWN_SUSPECTS_MAX];
    space_state *space; /* kept here because every decrement may add a candidate */
    /* An id on these may be that of a node which has been linked again, or freed, since it was pushed. */
    id_stack waiting;
    id_stack after_marking; /* until marking has ended */
} candidate_state;

void candidates_turn(candidate_state *candidates, bool on);

/* Adding does nothing if the node is a candidate already. One that cannot be recorded is a suspect instead.
 */
void candidate_add(candidate_state *candidates, node *subject);
void candidate_add_after_marking(candidate_state *candidates, node *subject);
/* Takes one id off the stacks, which are not both empty. Returns NULL if its node is no candidate any more.
 */
node *candidate_take(candidate_state *candidates);
void candidates_forget_all(candidate_state *candidates);

static inline bool candidates_are_ready(const candidate_state *candidates, bool is_marking) {
    return candidates->are_collected && (!id_stack_is_empty(&candidates->waiting) ||
                                         (!id_stack_is_empty(&candidates->after_marking) && !is_marking));
}

static inline size_t candidates_count(const candidate_state *candidates) {
    return id_stack_count(&candidates->waiting) + id_stack_count(&candidates->after_marking);
}

/* For an event that has left no garbage unless `subject` is on a cycle, or has a count that is stuck. */
ALWAYS_INLINE void suspect_note_node(candidate_state *candidates, const node *subject) {
    candidates->suspected[candidates->suspects++ % KNOWN_SUSPECTS_MAX] = id_of(subject);
}

/* For an event that may have left garbage anywhere. */
ALWAYS_INLINE void suspect_note(candidate_state *candidates) {
    suspect_note_node(candidates, NULL);
}

/* Gives up on dismissing the present suspects, so that only a major clears them. */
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
