/* The checks of arguments that the public calls share, and their reports. */
#ifndef GENGC_API_ARGUMENTS_H
#define GENGC_API_ARGUMENTS_H

#include "schedule/scheduler.h"

/* The node of an object, or NULL after a report. `role` names the argument. */
node *object_argument(gc_heap *heap, const char *call, const char *role, const void *object);
/* The same, but GC_ROOT gives the root. */
node *parent_argument(gc_heap *heap, const char *call, const void *parent);

/* These are for what a store replaces, which may be the address that gc_realloc has just moved an object
 * from. Otherwise they are as place_of_value, node_find and object_argument. */
node *replaced_value(gc_heap *heap, const void *value);
node *replaced_object(gc_heap *heap, const void *object);
node *replaced_argument(gc_heap *heap, const char *call, const char *role, const void *object);

/* Also sets errno. */
gc_error report_no_memory(gc_heap *heap, const char *call, const char *wanted);

/* For adding a weak entry, which the hard limit may refuse. If `attempt` is false, this removes the dead
 * entries and evaluates it once more. */
#define UNTIL_ROOM_IS_MADE(heap, attempt) ((attempt) || (scheduler_make_room_in_place(heap), (attempt)))

#endif
