/* The end of owned objects (graph/control.h): when their last use goes, when their cycle is found dead, and
 * when their heap ends. This is the one module that runs their destructors. It holds no lock meanwhile, and
 * works on any thread, whichever heap is current there. */
#ifndef GENGC_CALLS_DESTROY_H
#define GENGC_CALLS_DESTROY_H

#include "calls/store.h"

extern HIDDEN const ownership_hooks destruction_hooks;

/* A heap's struct and memory last as long as any of its control blocks. NULL if the address is in no heap. */
ALWAYS_INLINE gc_heap *heap_around(const void *address) {
    const page_map_entry *const entry = page_map_find((uintptr_t)address);
    return entry ? CONTAINER_OF((uintptr_t)atomic_load_explicit(&entry->tenant, memory_order_relaxed),
                                gc_heap, graph.space.pages.runs.chunks.map)
                 : NULL;
}

/* Whether this thread may change the use count. A control block learns here that its heap has become shared.
 */
bool control_may_be_counted(gc_control *control);

/* As gc_use_drop, gc_use_end and gc_use_free. */
void destroy_drop_use(gc_control *control);
void destroy_unused(gc_control *control);
void destroy_control(gc_control *control);

/* Destroys the dead cycles among these objects of the heap, and unpins them all. */
void destroy_cycles(gc_heap *heap, control_list pinned);
/* Whether this thread is inside the destructor of an owned object. */
bool destroy_is_under_way(void);

/* For a heap that has run its last destructors and is current nowhere. Calls `bury` once no control block of
 * it is left, which may be at once, or later on any thread. */
void destroy_orphan_all(gc_heap *heap, void (*bury)(gc_heap *heap));

#endif
