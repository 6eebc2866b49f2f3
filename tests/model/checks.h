/* Compares the heap with its shadow. A difference ends the run. */
#ifndef GENGC_MODEL_CHECKS_H
#define GENGC_MODEL_CHECKS_H

#include "model.h"

void check_payload(const model *m, const object *subject);
void check_intact(const model *m, object *subject);
/* What holds at any time: live objects are intact, and the counters are within the model's bounds. */
void check_heap(model *m);
void check_invariants(const model *m);

/* Each passes on whether a call worked, and requires a lack of memory to explain a failure. */
bool check_status(const model *m, gc_error status);
bool check_allocation(const model *m, const void *result);

/* Each `expect` goes before a collection, and arranges for check_collection to test what that promises. */
void expect_full_collection(model *m);
void expect_minor_collection(model *m);
/* Goes after the collection, or before its first finalizer. Does nothing if nothing is expected. */
void check_collection(model *m);
void check_doomed_are_gone(model *m);
/* For the start of a finalizer or destructor. */
void check_window_is_open(const model *m);
/* After a call that runs all waiting finalizers and destructors. */
void check_none_due(const model *m);

#endif
