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
    /* Posted ones that the heap has yet to drop. It takes the second chain only for a snapshot. */
    gc_handle *taken[2];
    bool taken_are_stale; /* they were released before the snapshot of the major under way */
    arena arena;
} handle_box;

struct gc_handle {
    list_link link;
    gc_handle *next_posted;
    handle_box *box;
    node *held;
    char label[];
};

gc_handle *handle_new(graph *world, node *held, const char *label);
void handle_release(gc_handle *handle);
bool handle_is_orphan(const gc_handle *handle);

work_units handles_drop_posted(graph *world, work_units budget);
/* For the moment of a snapshot: the handles that are released by now hold nothing in it. */
void handles_go_stale(graph *world);
/* Returns 0 when there is none left. */
work_units handles_drop_one_stale(graph *world);
void handles_close(graph *world);

static inline bool handles_are_posted(const graph *world) {
    const handle_box *const box = world->handle_box;
    return box && (box->taken[0] || atomic_load_explicit(&box->posted, memory_order_relaxed));
}

#endif
