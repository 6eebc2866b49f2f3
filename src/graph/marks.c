#include "graph/marks.h"

void marks_enter_next_phase(marks_state *marks) {
    /* A marking phase ends only when nothing is gray. */
    assert((marks->phase != PHASE_MARK && marks->phase != PHASE_REVIVE) ||
           (id_stack_is_empty(&marks->gray) && !marks->gray_overflowed));
    marks->phase = marks->phase == PHASE_TIDY ? PHASE_IDLE : marks->phase + 1;
    marks->barrier_is_on = major_phase_is_between(marks, PHASE_MARK, PHASE_REVIVE);
    if (marks->phase == PHASE_MARK) {
        marks->snapshots++;
        marks->was_undercut = false;
    }
}

void marks_note_weak_read(marks_state *marks, const node *read) {
    marks->was_undercut |= marks->barrier_is_on && !major_keeps(read);
    marks_barrier(marks, read);
}

void marks_note_pinned(marks_state *marks, const node *pinned) {
    block_of(pinned)->has_pinned = true;
    marks->has_pinned = true;
}

void marks_note_overflow(marks_state *marks, const node *gray) {
    block_of(gray)->needs_rescan = true;
    marks->gray_overflowed = true;
}

bool marks_take_overflow(marks_state *marks) {
    const bool overflowed = marks->gray_overflowed;
    marks->gray_overflowed = false;
    return overflowed;
}

bool block_take_rescan(block *owner) {
    if (!owner->needs_rescan) {
        return false;
    }
    owner->needs_rescan = false;
    return true;
}

void candidates_turn(candidate_state *candidates, bool on) {
    candidates->are_collected = on;
    /* Without early freeing, only a major can free those that are waiting. */
    if (!on && candidates_count(candidates) > 0) {
        suspect_note(candidates);
    }
}

static NEVER_INLINE void push(candidate_state *candidates, id_stack *stack, node *subject) {
    if (!candidates->are_collected || !id_stack_push(stack, candidates->space, id_of(subject))) {
        suspect_note(candidates);
        return;
    }
    node_set(subject, NODE_CANDIDATE);
    /* Freeing the node will lower its children's counts. */
    links_prefetch_children(candidates->space, subject);
}

static void add_to(candidate_state *candidates, id_stack *stack, node *subject) {
    assert(node_is_old(subject));
    if (!node_has(subject, NODE_CANDIDATE) || !candidates->are_collected) {
        push(candidates, stack, subject);
    }
}

void candidate_add(candidate_state *candidates, node *subject) {
    add_to(candidates, &candidates->waiting, subject);
}

void candidate_add_after_marking(candidate_state *candidates, node *subject) {
    add_to(candidates, &candidates->after_marking, subject);
}

node *candidate_take(candidate_state *candidates) {
    id_stack *const stack =
        id_stack_is_empty(&candidates->waiting) ? &candidates->after_marking : &candidates->waiting;
    /* Candidates may have waited long, so a later one is fetched meanwhile. */
    enum { FETCHED_AHEAD = 12 };
    __builtin_prefetch(node_at(candidates->space, id_stack_peek(stack, FETCHED_AHEAD)), 1);
    const cell_id id = id_stack_pop(stack, candidates->space);
    node *const taken =
        id_is_node_cell(space_map(candidates->space), id) ? node_at(candidates->space, id) : NULL;
    if (!taken || !node_is_old(taken) || !node_has(taken, NODE_CANDIDATE)) {
        return NULL;
    }
    node_clear(taken, NODE_CANDIDATE);
    return taken;
}

void candidates_forget_all(candidate_state *candidates) {
    while (candidates_count(candidates) > 0) {
        candidate_take(candidates);
    }
}
