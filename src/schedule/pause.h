/* A pause is one stretch of collector work inside a call. All such work lies between pause_begin and
 * pause_end, which time it, keep the statistics, and enter in the ledger what came before and after it. */
#ifndef GENGC_SCHEDULE_PAUSE_H
#define GENGC_SCHEDULE_PAUSE_H

#include "schedule/state.h"

void pause_begin(collector *gc);
void pause_end(collector *gc);

/* The budget for the next task of the pause: one slice, or less once the pause has done half of one. */
work_units pause_room(const collector *gc);
void pause_allow_for(collector *gc, work_units uncounted_work);

/* The observers, verify and log, see each collection that a pause starts or ends. A stretch is a minor, or
 * one slice of a major. */
collection_record pause_open_record(collector *gc, cause why, bool is_major);
nanoseconds pause_begin_stretch(const collector *gc);
void pause_end_stretch(const collector *gc, collection_record *record, nanoseconds started);
void pause_close_record(collector *gc, collection_record *record);

#endif
