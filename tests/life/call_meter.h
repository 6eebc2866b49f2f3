/* Checks each call against max_pause. Work stands in for time, which is for the benchmark to measure. */
#ifndef GENGC_TESTS_CALL_METER_H
#define GENGC_TESTS_CALL_METER_H

#include "support/heap_test.h"

/* The statistics after the last call that was checked or skipped. */
extern gc_statistics last;

/* Fails if all that was done since the last check is more than two slices. */
void check_the_last_call(void);
void skip_the_last_calls(void);
/* Frees the test's heap, and starts another with these options. */
void on_a_fresh_heap(const char *options);

/* These check every call that they make. */
void *allocate(size_t size, void *parent);
void step_to_idle(void);
void major_by_allocation(void);
void major_by_steps(void);

#endif
