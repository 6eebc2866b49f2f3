/* Random rewiring of an old graph: each operation points one edge at another vertex, and notes the change in
 * a short-lived object. For every peer but gengc a change is one store. */
#include "peer.h"

enum { VERTICES = 1000000, EDGES = 4, CHANGES = 10000000, NOTE_LENGTH = 32 };

typedef struct vertex {
    struct vertex *edges[EDGES];
    uint64_t id;
} vertex;
PEER_TYPE(vertex, edges);

static void set_edge(vertex *from, size_t edge, vertex *to) {
    PEER_STORE(from, edges[edge], to);
}

static void graph_build(vertex **graph, size_t vertices, meter *run, dice *random) {
    for (size_t id = 0; id < vertices; id++) {
        operation_begin();
        vertex *const added = PEER_NEW_AT(graph, id, vertex);
        PEER_CLEAR(added);
        added->id = id;
        for (size_t edge = 0; edge < EDGES; edge++) {
            set_edge(added, edge, graph[dice_below(random, id + 1)]);
        }
        operation_end(run);
    }
}

outcome workload_run(meter *run) {
    peer_start();
    const size_t vertices = meter_scaled(run, VERTICES);
    const size_t changes = meter_scaled(run, CHANGES);
    vertex **const graph = peer_new_table(vertices, PEER_ROOT);
    dice random = {0};
    meter_skip(run);
    graph_build(graph, vertices, run, &random);

    uint64_t checksum = 0;
    for (size_t change = 0; change < changes; change++) {
        operation_begin();
        vertex *const from = graph[dice_below(&random, vertices)];
        vertex *const to = graph[dice_below(&random, vertices)];
        const size_t edge = dice_below(&random, EDGES);
        char *const note = peer_new_text(NOTE_LENGTH, NULL, change);
        checksum = checksum_add(checksum, from->edges[edge]->id + text_digest(note, NOTE_LENGTH));
        set_edge(from, edge, to);
        peer_free(note);
        operation_end(run);
    }
    meter_stop(run);
    for (size_t id = 0; id < vertices; id++) {
        for (size_t edge = 0; edge < EDGES; edge++) {
            checksum = checksum_add(checksum, graph[id]->edges[edge]->id);
        }
    }
    return (outcome){.checksum = checksum, .live_objects = vertices};
}
