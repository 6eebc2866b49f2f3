#include "shape.h"

enum {
    RING_SLOTS = 4096,
    CHURN_BYTES = 240,
    OPERATIONS_PER_POLL = 256,
    OPERATIONS_PER_MAJOR_MAX = 200000000,
    ITEMS_PER_DYING_OPERATION = 4,
    OPERATIONS_PER_LINGERING_POLL = 100000,
    LINGERING_POLLS_MAX = 200,
    TURNOVERS = 4,
    /* Of the churn's objects, those that may be waiting for a collection. */
    CHURN_GARBAGE_MAX = 100000
};

/* The program's own allocation, which paces the collector. Each operation makes one object that dies young
 * and one that lasts a turn of the ring. */
typedef struct {
    char **ring;
    void (*change)(scene *stage);
} churn;

static void churn_for(const churn *load, scene *stage, size_t operations) {
    for (size_t done = 0; done < operations; done++) {
        const uint64_t number = stage->run->operations;
        char **const slot = &load->ring[number % RING_SLOTS];
        operation_begin();
        peer_new_text(CHURN_BYTES, NULL, number);
        peer_link(load->ring, *slot, NULL);
        *slot = peer_new_text(CHURN_BYTES, load->ring, number);
        if (load->change != NULL) {
            load->change(stage);
        }
        operation_end(stage->run);
    }
}

/* Runs until a major that started after this call has ended. */
static void churn_through_major(const churn *load, scene *stage) {
    const gc_statistics before = gc_stats();
    const uint64_t wanted = before.majors + before.major_active + 1;
    const uint64_t deadline = stage->run->operations + OPERATIONS_PER_MAJOR_MAX;
    for (gc_statistics now = before; now.majors < wanted; now = gc_stats()) {
        process_require(stage->run->operations < deadline, "a major did not end");
        if (!now.major_active) {
            gc_request_major();
        }
        churn_for(load, stage, OPERATIONS_PER_POLL);
    }
}

/* The bound is that of docs/limits.md. All that the heap holds at the start is reachable, or nearly. */
static void churn_through_turnovers(const churn *load, scene *stage) {
    const uint64_t most = gc_stats().committed_bytes * 5 / 2 + (8U << 20);
    churn_for(load, stage, TURNOVERS * stage->count);
    process_require(gc_stats().committed_bytes <= most, "memory did not level off");
}

static void churn_while_lingering(const churn *load, scene *stage) {
    for (size_t polls = 0; the_shape.lingers != NULL && the_shape.lingers(stage); polls++) {
        process_require(polls < LINGERING_POLLS_MAX, "the shape's memory was not given back");
        meter_skip(stage->run);
        churn_for(load, stage, OPERATIONS_PER_LINGERING_POLL);
    }
    meter_skip(stage->run);
}

typedef struct {
    bool cyclic; /* the holder links itself, so that only a major finds it dead */
    const char *building;
    const char *living;
    const char *dying;
} life;

static void live_and_die(const life *story, scene *stage, char **ring) {
    const churn while_alive = {.ring = ring, .change = the_shape.change};
    const churn afterwards = {.ring = ring};

    meter_begin_phase(stage->run, story->building);
    stage->holder = peer_new_table(1, PEER_ROOT);
    if (story->cyclic) {
        peer_link(stage->holder, NULL, stage->holder);
    }
    the_shape.build(stage);

    meter_begin_phase(stage->run, story->living);
    if (the_shape.turns_over) {
        churn_through_turnovers(&while_alive, stage);
    }
    churn_through_major(&while_alive, stage);
    churn_through_major(&while_alive, stage);

    meter_begin_phase(stage->run, story->dying);
    if (the_shape.drop != NULL) {
        the_shape.drop(stage);
    }
    operation_begin();
    peer_link(PEER_ROOT, stage->holder, NULL);
    operation_end(stage->run);
    /* Early freeing has its turn first. Finalizable objects then need two majors. */
    churn_for(&afterwards, stage, stage->count / ITEMS_PER_DYING_OPERATION);
    churn_through_major(&afterwards, stage);
    do {
        churn_through_major(&afterwards, stage);
    } while (gc_stats().pending_finalizers > 0);
    churn_through_major(&afterwards, stage);
    churn_while_lingering(&afterwards, stage);

    const size_t staying = the_shape.outliving ? stage->count : 0;
    process_require(gc_stats().objects <= staying + CHURN_GARBAGE_MAX, "the shape was not reclaimed");
    if (the_shape.check_dead != NULL) {
        the_shape.check_dead(stage);
    }
    meter_skip(stage->run);
}

outcome workload_run(meter *run) {
    static const life lives[] = {{false, "building", "living", "dying"},
                                 {true, "building, in a cycle", "living, in a cycle", "dying, in a cycle"}};
    peer_start();
    char **const ring = peer_new_table(RING_SLOTS, PEER_ROOT);
    scene stage = {.count = meter_scaled(run, the_shape.count), .run = run};
    meter_skip(run);
    for (size_t index = 0; index < sizeof lives / sizeof *lives; index++) {
        live_and_die(&lives[index], &stage, ring);
    }
    meter_stop(run);
    return (outcome){.live_objects = stage.count};
}
