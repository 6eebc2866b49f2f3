/* A parcel is what one thread of a shared heap hands over: the nodes that it has published, and its changes
 * to the links of old parents. Some of those changes are what holds the nodes, so a parcel is applied whole.
 *
 * It is cheapest to apply one at once, while its nodes are in the processor's cache. With background=on it is
 * copied into a queue instead, for the library's thread. */
#ifndef GENGC_GRAPH_PARCEL_H
#define GENGC_GRAPH_PARCEL_H

#include "graph/hold.h"

typedef struct {
    node *const *published;
    size_t published_count;
    link_log log;
} parcel;

/* Its changes and then its nodes follow in the same allocation. */
typedef struct {
    list_link link;
    epoch_number epoch;
    size_t bytes;
    parcel contents;
} queued_parcel;

typedef struct {
    graph_state *graph;
    bool are_queued;
    list queue;        /* oldest first */
    size_t bytes;      /* of the objects in the queue, and of the queue itself */
    size_t waiting[2]; /* parcels in it, by the last bit of their thread's epoch */
} parcel_state;

/* `parcels` is all zeros. */
void parcels_init(parcel_state *parcels, graph_state *graph);
void parcels_queue(parcel_state *parcels, bool queues);
/* Applies or queues one. It cannot fail. */
void parcel_receive(parcel_state *parcels, parcel received, epoch_number epoch);
/* Some parcel is waiting. */
void parcels_apply_next(parcel_state *parcels);
void parcels_apply_all(parcel_state *parcels);

static inline bool parcels_are_waiting(const parcel_state *parcels) {
    return parcels->queue.first != NULL;
}

/* The epoch is the open or the closed one. */
static inline bool parcels_are_waiting_for(const parcel_state *parcels, epoch_number epoch) {
    return parcels->waiting[epoch % 2] > 0;
}

#endif
