#include "graph/parcel.h"

#include "graph/graph.h"

#include <string.h>

void parcels_init(parcel_state *parcels, graph_state *graph) {
    parcels->graph = graph;
}

void parcels_queue(parcel_state *parcels, bool queues) {
    parcels->are_queued = queues;
}

static size_t change_count(parcel subject) {
    return (size_t)(subject.log.end - subject.log.begin);
}

static size_t queued_size(parcel subject) {
    return sizeof(queued_parcel) + change_count(subject) * sizeof(link_change) +
           subject.published_count * sizeof(node *);
}

static void apply(graph_state *graph, parcel applied) {
    promote_all_published(graph, applied.published, applied.published_count);
    link_log_apply_shared(graph, applied.log);
}

void parcels_apply_next(parcel_state *parcels) {
    queued_parcel *const oldest = CONTAINER_OF(parcels->queue.first, queued_parcel, link);
    apply(parcels->graph, oldest->contents);
    list_remove(&parcels->queue, &oldest->link);
    parcels->bytes -= oldest->bytes;
    parcels->waiting[oldest->epoch % 2]--;
    space_free_raw(&parcels->graph->space, oldest, queued_size(oldest->contents));
}

void parcels_apply_all(parcel_state *parcels) {
    while (parcels_are_waiting(parcels)) {
        parcels_apply_next(parcels);
    }
}

void parcel_receive(parcel_state *parcels, parcel received, epoch_number epoch) {
    const size_t changes = change_count(received);
    if (changes + received.published_count == 0) {
        return;
    }
    queued_parcel *const copy =
        parcels->are_queued ? space_alloc_raw(&parcels->graph->space, queued_size(received), ESSENTIAL)
                            : NULL;
    if (!copy) {
        /* The changes that hold the parents of this one's nodes may be in an earlier parcel. */
        parcels_apply_all(parcels);
        apply(parcels->graph, received);
        return;
    }
    link_change *const log = memcpy(copy + 1, received.log.begin, changes * sizeof *log);
    node **const published = (node **)(void *)(log + changes);
    const space_state *const space = &parcels->graph->space;
    size_t bytes = queued_size(received);
    for (size_t i = 0; i < received.published_count; i++) {
        published[i] = received.published[i];
        bytes += node_has(published[i], NODE_REMOTE) ? payload_extent(space, published[i]).capacity
                                                     : node_cell_size(space, published[i]);
        bytes += note_external(&parcels->graph->metadata, published[i]);
    }
    *copy = (queued_parcel){.epoch = epoch,
                            .bytes = bytes,
                            .contents = {published, received.published_count, {log, log + changes}}};
    list_push_back(&parcels->queue, &copy->link);
    parcels->bytes += bytes;
    parcels->waiting[epoch % 2]++;
}
