/* Guards are counted holds that last for one call. They keep its arguments alive while it collects, and an
 * object alive while its finalizer runs. */
#ifndef GENGC_MUTATOR_GUARD_H
#define GENGC_MUTATOR_GUARD_H

#include "graph/graph.h"

typedef enum { GUARD_ARGUMENT, GUARD_OTHER_ARGUMENT, GUARD_FINALIZING, GUARD_COUNT } guard_kind;

typedef struct {
    graph_state *graph;
    node *held[GUARD_COUNT];
    extent destroyed; /* the payload whose destructor is running, which needs no hold; otherwise empty */
} guard_state;

void guards_init(guard_state *guards, graph_state *graph);

/* Holds `subject`, which may be NULL, in the place of what that guard held. */
void guard_set(guard_state *guards, guard_kind kind, node *subject);
/* For the end of marking: shades the guarded nodes that are still white. Returns 0 if there is none. */
work_units guards_shade(guard_state *guards);

ALWAYS_INLINE void guards_note_destroyed(guard_state *guards, extent payload) {
    guards->destroyed = payload;
}

ALWAYS_INLINE bool is_being_destroyed(const guard_state *guards, const void *address) {
    return extent_has(guards->destroyed, address);
}

#endif
