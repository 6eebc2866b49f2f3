/* Finalizers. A record is armed, then waiting, when it counts as a hold of its object, and then gone:
 *
 *   armed --minor, early freeing--> batch --> ready --> runs
 *         --major-----------------> found --> ready            */
#ifndef GENGC_COLLECT_FINALIZER_H
#define GENGC_COLLECT_FINALIZER_H

#include "collect/collector.h"

typedef struct {
    list_link link;
    list_link in_young;
    node *object;
    gc_finalizer function;
    uint64_t arming;
    uint64_t found_in_round; /* 0 unless a major found it */
    bool waiting;
    bool young;
    bool armed_by_finalizer;
} finalizer_record;

static inline finalizer_record *finalizer_at(list_link *link) {
    return CONTAINER_OF(link, finalizer_record, link);
}

static inline finalizer_record *finalizer_in_young(list_link *link) {
    return CONTAINER_OF(link, finalizer_record, in_young);
}

/* The record of an object, or NULL. */
finalizer_record *finalizer_of(const collector *gc, const node *object);
/* False, with nothing changed, without memory. */
bool finalizer_set(collector *gc, node *object, gc_finalizer function);

/* Takes a record of the young list that needs no more attention from minors off it. */
void finalizer_leave_young(collector *gc, finalizer_record *record);
/* For an object that a minor or early freeing found dead. */
void finalizer_add_to_batch(collector *gc, finalizer_record *record);
/* The batch reaches garbage that nothing has found yet. */
void finalizers_note_partial_trial(collector *gc);
void finalizers_release_batch(collector *gc);

/* The phase FIND_FINALIZABLE. Returns less than the budget only when it is over. */
work_units finalizers_find_unmarked(collector *gc, work_units budget);
void finalizers_release_found(collector *gc);

/* Runs up to `most` that are ready, unless one is running. */
size_t finalizers_run(collector *gc, size_t most);
/* With finalizers=auto, runs a few: enough to keep up with new armings. */
void finalizers_run_some(collector *gc);
/* For gc_exit. */
void finalizers_run_all_and_close(collector *gc);
/* Forgets the running finalizer, which has returned or was left by longjmp. */
void finalizer_stop_running(collector *gc);

static inline bool finalizers_are_due(const collector *gc) {
    return gc->finalizers.ready.first && !gc->finalizers.running_stack &&
           option_of(gc, GC_OPT_AUTO_FINALIZERS);
}

#endif
