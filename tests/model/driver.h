/* Runs one heap from gc_init to gc_exit beside its shadow. A broken promise aborts the process. */
#ifndef GENGC_MODEL_DRIVER_H
#define GENGC_MODEL_DRIVER_H

#include "model.h"

/* Random calls, of a mix that the first choices decide. */
void driver_run_random(choices source, size_t calls, bool scarce, bool tracing);
/* The same on several threads, once the heap has been made shared at some point. */
void driver_run_shared(choices source, size_t calls, bool scarce, bool tracing);
/* Every kind of call in turn, for some rounds. The caller may have arranged for allocations to fail. */
void driver_run_script(choices source, size_t rounds, bool is_shared, bool tracing);

/* For finalizers. */
void driver_random_call(model *m);
bool driver_is_done(const model *m);

#endif
