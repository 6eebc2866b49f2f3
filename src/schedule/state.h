/* Gathers the modules of the scheduler, and the state of the collections that it drives. Nothing outside this
 * folder includes it: calls tell the scheduler what has happened, through scheduler.h, and it alone decides
 * what runs. */
#ifndef GENGC_SCHEDULE_STATE_H
#define GENGC_SCHEDULE_STATE_H

#include "schedule/agenda.h"
#include "schedule/background.h"
#include "schedule/pause.h"

typedef struct scheduler_state {
    ledger_state ledger;
    pressure_state pressure;
    trigger_state trigger;
    due_state due;
    pause_state pause;
    retention_state retention;
    agenda_state agenda;
    statistics_state statistics;
    turnover_state turnover;
    background_state background;
    major_state major;
    roster_state roster;
    trial_members trial_room;
} scheduler_state;

#endif
