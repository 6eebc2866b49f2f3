/* Decides what gc_step does next, and how long an event loop may sleep before it has to call that. In a
 * shared heap it also decides for the library's thread, and for threads that do their share in passing.
 *
 * Beside the work that is due, a quiet heap is looked after in periods, whose length is the option idle. Each
 * period ends with a minor, and some also with a major. */
#ifndef GENGC_SCHEDULE_AGENDA_H
#define GENGC_SCHEDULE_AGENDA_H

#include "schedule/due.h"
#include "schedule/retention.h"
#include "schedule/turnover.h"

/* Those up to STEP_END_PERIOD take turns, so that one which is always due does not starve the others. */
typedef enum {
    STEP_NONE,
    STEP_FINALIZE,
    STEP_CHORES,
    STEP_MINOR,
    STEP_MAJOR,
    STEP_END_PERIOD,
    STEP_EPOCH,
    STEP_RELEASE
} step_kind;

/* Some work could come for ever: the end of a period, finalizers that finalizers have armed, and the handler
 * of pressure. Each gets one turn between two times that gc_step returns 0, so a loop on that always ends. */
typedef struct {
    bool has_finalized;
    bool has_run_errand;
    bool has_ended_period;
} step_loop;

typedef struct {
    const due_state *due;
    const retention_state *retention;
    const turnover_state *turnover;
    step_kind last_turn;
    step_loop loop;
    nanoseconds period_ended;
    uint64_t allocated_at_period;
    unsigned periods_without_major;
    size_t bytes_when_caught_up;
} agenda_state;

/* `agenda` is all zeros. */
void agenda_init(agenda_state *agenda, const due_state *due, const retention_state *retention,
                 const turnover_state *turnover);

step_kind agenda_next_step(const agenda_state *agenda, worker who);
void agenda_note_step(agenda_state *agenda, step_kind taken);
void agenda_note_end_of_steps(agenda_state *agenda);

/* For a shared heap: by how much the old generation and its records have grown while an epoch, cleanup or the
 * start of a major was due all the time. The first has to be called whenever that may have stopped being so.
 */
void agenda_note_progress(agenda_state *agenda);
size_t agenda_growth_while_due(const agenda_state *agenda);

/* Whether early freeing has enough candidates left to be worth a minor. */
bool agenda_has_early_backlog(const agenda_state *agenda);
bool agenda_has_callers_minor(const agenda_state *agenda);
/* After the minor that ends a period. Returns the cause of the major that is to follow, or CAUSE_NONE. */
cause agenda_end_period(agenda_state *agenda);

/* As gc_timeout. */
int agenda_timeout(const agenda_state *agenda, worker who);

#endif
