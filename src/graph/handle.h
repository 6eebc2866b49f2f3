/* Handles: counted holds that any thread may release, even after the heap is gone. A release only posts the
 * handle to the heap's box, where the heap's user takes it: the caller may have a shared heap current without
 * holding its lock. */
#ifndef GENGC_GRAPH_HANDLE_H
#define GENGC_GRAPH_HANDLE_H

#include "graph/graph.h"

#include <stdatomic.h>

typedef struct handle_box {
    _Atomic(gc_handle *) posted;
    atomic_size_t references; /* the heap, and each handle not yet freed */
    gc_handle *taken;         /* posted ones that the heap has yet to drop */
    arena arena;
} handle_box;

struct gc_handle {
    list_link link;
    gc_handle *next_posted;
    handle_box *box;
    node *held;
    char label[];
};

enum { HANDLE_DROP_COST = 8 };

gc_handle *handle_new(graph *world, node *held, const char *label);
void handle_release(gc_handle *handle);
bool handle_is_orphan(const gc_handle *handle);

work_units handles_drop_posted(graph *world, work_units budget);
void handles_close(graph *world);

static inline bool handles_are_posted(const graph *world) {
    const handle_box *const box = world->handle_box;
    return box && (box->taken || atomic_load_explicit(&box->posted, memory_order_relaxed));
}

#endif
