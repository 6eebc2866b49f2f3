/* A pause is one stretch of collector work inside a call. It lies between pause_begin and pause_end, which
 * time it and bring the ledger up to date. Only a call's own flush of the link cache or packing of its stack
 * lies outside one. This module also keeps a pause within its budget, and tells the observer of each
 * collection. */
#ifndef GENGC_SCHEDULE_PAUSE_H
#define GENGC_SCHEDULE_PAUSE_H

#include "schedule/due.h"
#include "schedule/observer.h"

typedef struct {
    due_state *due;
    collection_observer observer;
    bool is_open;
    nanoseconds started;
    uint64_t work_at_start;
    work_units uncounted_work;
    collection_record minor; /* of the one under way */
    collection_record major; /* the same */
} pause_state;

/* `pause` is all zeros. */
void pause_init(pause_state *pause, due_state *due);
void pause_observe(pause_state *pause, collection_observer observer);

void pause_begin(pause_state *pause);
void pause_end(pause_state *pause);

/* The budget for the next task of the pause: one step, or less once the pause has done half a slice. */
work_units pause_room(const pause_state *pause);
/* Whether it has done less than three quarters of a slice, so that one more step fits. */
bool pause_has_room(const pause_state *pause);
/* Lowers what is left of this pause's budget, by an estimate of work that no counter has recorded. */
void pause_allow_for(pause_state *pause, work_units uncounted_work);

/* A collection is opened, runs in one or more stretches, and is closed. A stretch is a minor, or a slice of a
 * major. */
void pause_open_collection(pause_state *pause, bool is_major, cause why);
/* The same for a member's minor, which the observer gets to see only afterwards. */
void pause_open_record(pause_state *pause, bool is_major, cause why);
nanoseconds pause_begin_stretch(const pause_state *pause);
void pause_end_stretch(pause_state *pause, bool is_major, nanoseconds started);
void pause_close_collection(pause_state *pause, bool is_major);

#endif
