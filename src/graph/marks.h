/* The phase of the major, and the colours that it gives to old nodes.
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
#include "graph/node.h"
#include "memory/space.h"

/* Each phase ends before the next begins. The program and minors may run at any point of any phase. */
typedef enum {
    PHASE_IDLE,
    PHASE_MARK,             /* marks from the roots */
    PHASE_CLEAR_VALUES,     /* takes white nodes out of weak refs, sets and maps */
    PHASE_FIND_FINALIZABLE, /* finds the white nodes that have a finalizer */
    PHASE_REVIVE,           /* marks those and all that they reach, since their finalizers will need them */
    PHASE_CLEAR_KEYS, /* removes ephemerons whose key or table is still white; the barrier is off from here */
    PHASE_SWEEP,      /* frees the white nodes */
    PHASE_TIDY        /* clears the marks */
} major_phase;

typedef struct {
    major_phase phase;
    bool barrier_is_on;
    bool has_pinned;      /* some block has a pinned node */
    bool gray_overflowed; /* some block needs a rescan */
    /* A weak read has made the latest major keep a node that may have been garbage. */
    bool was_undercut;
    table_stamp snapshots; /* how many majors have started */
    space_state *space;
    id_stack gray; /* an id here may be that of a node which is young, or has been freed since */
} marks_state;

/* `marks` is all zeros. */
void marks_init(marks_state *marks, space_state *space);
/* The last phase is followed by PHASE_IDLE. */
void marks_enter_next_phase(marks_state *marks);

/* For a node that the program has read from a weak container. It applies the barrier. */
void marks_note_weak_read(marks_state *marks, const node *read);

/* The marker finds pinned nodes by looking through the blocks that are flagged as having some. */
void marks_note_pinned(marks_state *marks, const node *pinned);

/* When the gray stack cannot grow, the node's block is flagged instead, and the marker later scans every
 * marked node of that block again. The last two return their flag and clear it. */
void marks_note_overflow(marks_state *marks, const node *gray);
bool marks_take_overflow(marks_state *marks);
bool block_take_rescan(block *owner);

void chunk_clear_marks(chunk *home);

ALWAYS_INLINE bool major_is_under_way(const marks_state *marks) {
    return marks->phase != PHASE_IDLE;
}

ALWAYS_INLINE bool phase_is_between(const marks_state *marks, major_phase first, major_phase last) {
    return marks->phase >= first && marks->phase <= last;
}

ALWAYS_INLINE bool marks_have_gray(const marks_state *marks) {
    return !id_stack_is_empty(&marks->gray);
}

ALWAYS_INLINE cell_id marks_take_gray(marks_state *marks) {
    return id_stack_pop(&marks->gray);
}

ALWAYS_INLINE uint64_t *mark_word(const node *subject) {
    return &chunk_of(subject)->marks[id_of(subject).bits % CHUNK_GRANULES / 64];
}

ALWAYS_INLINE uint64_t mark_bit(const node *subject) {
    return (uint64_t)1 << (id_of(subject).bits % 64);
}

ALWAYS_INLINE bool is_marked(const node *subject) {
    return (*mark_word(subject) & mark_bit(subject)) != 0;
}

ALWAYS_INLINE void set_mark(const node *subject) {
    *mark_word(subject) |= mark_bit(subject);
}

/* Makes a white node gray. It does not read the node, which would often be a cache miss. */
ALWAYS_INLINE void shade(marks_state *marks, const node *subject) {
    assert(marks->barrier_is_on);
    if (!is_marked(subject)) {
        set_mark(subject);
        if (UNLIKELY(!id_stack_push(&marks->gray, id_of(subject)))) {
            marks_note_overflow(marks, subject);
        }
    }
}

/* For a node that is losing a hold. Nothing was young at the snapshot, so a young node needs no shading.
 * Shading it anyway would let a busy program make work for the marker faster than the marker does it. */
ALWAYS_INLINE void barrier(marks_state *marks, const node *released) {
    if (UNLIKELY(marks->barrier_is_on) && node_is_old(released)) {
        shade(marks, released);
    }
}

/* Whether the sweep of the major under way has yet to judge this node. A mark must be set only while that is
 * so: the sweep takes a marked cell for a survivor, and must not mistake a reused cell for one. */
ALWAYS_INLINE bool awaits_sweep(const marks_state *marks, const node *subject) {
    return phase_is_between(marks, PHASE_MARK, PHASE_CLEAR_KEYS) ||
           (marks->phase == PHASE_SWEEP && is_unswept(&marks->space->pools, subject));
}

/* Whether the major under way keeps this node, going by what it has marked so far. */
ALWAYS_INLINE bool major_keeps(const node *subject) {
    return is_marked(subject) || !node_is_promoted(subject) || node_has(subject, NODE_FROZEN | NODE_PINNED);
}

/* Whether marking has ended without reaching this node. The sweep will free it, unless a finalizer needs
 * it. */
static inline bool is_doomed(const marks_state *marks, const node *subject) {
    return marks->phase > PHASE_MARK && awaits_sweep(marks, subject) && !major_keeps(subject);
}

#endif
