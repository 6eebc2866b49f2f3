#include "graph/marks.h"

#include <string.h>

void marks_init(marks_state *marks, space_state *space) {
    marks->space = space;
    id_stack_init(&marks->gray, space);
}

void marks_enter_next_phase(marks_state *marks) {
    /* A marking phase ends only when nothing is gray. */
    assert((marks->phase != PHASE_MARK && marks->phase != PHASE_REVIVE) ||
           (id_stack_is_empty(&marks->gray) && !marks->gray_overflowed));
    marks->phase = marks->phase == PHASE_TIDY ? PHASE_IDLE : marks->phase + 1;
    marks->barrier_is_on = phase_is_between(marks, PHASE_MARK, PHASE_REVIVE);
    if (marks->phase == PHASE_MARK) {
        marks->snapshots++;
        marks->was_undercut = false;
    }
}

void marks_note_weak_read(marks_state *marks, const node *read) {
    marks->was_undercut |= marks->barrier_is_on && !major_keeps(read);
    barrier(marks, read);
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

void chunk_clear_marks(chunk *home) {
    memset(home->marks, 0, sizeof home->marks);
}
