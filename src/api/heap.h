/* A heap, the current one, and the checks of arguments that every public call shares. */
#ifndef GENGC_API_HEAP_H
#define GENGC_API_HEAP_H

#include "schedule/scheduler.h"

struct gc_heap {
    list_link in_registry;
    uint64_t serial;                        /* 1 for the first heap of the process */
    char published_name[HEAP_NAME_MAX + 1]; /* under the registry's lock */
    void *context;
    collector gc;
};

extern _Thread_local gc_heap *current_heap __attribute__((tls_model("initial-exec")));

/* The current heap's collector, or NULL after a report. */
collector *current_collector(const char *call);

/* The node of an object, or NULL after a report. `role` names the argument. */
node *object_argument(collector *gc, const char *call, const char *role, const void *object);
/* The same, and GC_ROOT is the root. */
node *parent_argument(collector *gc, const char *call, const void *parent);

gc_error report_no_memory(collector *gc, const char *call, const char *wanted);

/* For adding a weak entry, which the hard limit may refuse: makes `attempt` again once dead entries are gone.
 */
#define UNTIL_ROOM_IS_MADE(gc, attempt) ((attempt) || (scheduler_make_room_in_place(gc), (attempt)))

void heap_configure(gc_heap *heap, const settings *options);

#endif
