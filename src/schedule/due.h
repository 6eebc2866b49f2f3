/* What is due, going by the ledger, and how far the fast paths may run before something can be. */
#ifndef GENGC_SCHEDULE_DUE_H
#define GENGC_SCHEDULE_DUE_H

#include "collect/chores.h"
#include "collect/early_free.h"
#include "schedule/state.h"

/* Every event begins with due_read and ends with due_grant. `bytes` is what a slow path has allocated. */
void due_read(collector *gc, size_t bytes);
void due_grant(collector *gc);

/* After a collection or a change of options. */
void due_plan_minor(collector *gc);
/* Brings the minor forward, if enough is young for that to pay. */
void due_note_scope_end(collector *gc);

/* Each is CAUSE_NONE unless one is due. */
cause due_minor(const collector *gc);
cause due_major(const collector *gc);

/* These two reclaim no object, so any call may do them. */
bool due_chores(const collector *gc);
bool due_marking(const collector *gc);

static inline bool cleanup_is_waiting(const collector *gc) {
    return early_free_has_candidates(gc) || chores_are_waiting(gc);
}

#endif
