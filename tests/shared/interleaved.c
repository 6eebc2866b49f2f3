/* Three threads make random calls on a small shared heap, and a seed switches among them at any step of the
 * library's. At each switch, and after each call, all that is reachable has to be there. At the end nothing
 * else may be. */
#include "interleaved.h"

#include "api/current.h"
#include "memory/system.h"
#include "support/arguments.h"
#include "support/require.h"

#include <inttypes.h>
#include <sched.h>

enum { CALLS = 400, CALL_KINDS_MAX = 32, ALWAYS_THERE = 4 };

world w;
static gc_heap *heap;
static size_t weights[CALL_KINDS_MAX];

/* NOLINTNEXTLINE(misc-no-recursion): the heap has a few hundred objects at most. */
static void check_item(item *subject) {
    if (subject == NULL) {
        return;
    }
    /* It reads the header itself, since a call would be one more step of the thread's. */
    require(node_before(subject)->state != 0);
    if (subject->visited != w.visits) {
        subject->visited = w.visits;
        for (size_t i = 0; i < FIELDS; i++) {
            check_item(subject->raced[i]);
        }
        check_item(subject->guarded);
    }
}

static void check_references(const reference *references, size_t count) {
    for (size_t i = 0; i < count; i++) {
        check_item(references[i].address);
        require(!references[i].address || references[i].address->serial == references[i].serial);
    }
}

static void check_reachable(void) {
    w.visits++;
    for (size_t i = 0; i < TURN_THREADS; i++) {
        check_references(w.players[i].held, w.players[i].count);
    }
    for (size_t i = 0; i < PLACES; i++) {
        check_item(w.table[i]);
    }
    check_references(w.by_handles, PLACES);
    check_references(w.by_slots, PLACES);
    check_references(w.by_pairs, PLACES);
}

static const call_kind *choose_call(void) {
    size_t total = 0;
    for (size_t i = 0; i < call_kind_count; i++) {
        total += weights[i];
    }
    size_t index = 0;
    for (size_t ticket = choose_below(&w.source, total); ticket >= weights[index]; index++) {
        ticket -= weights[index];
    }
    return &call_kinds[index];
}

static void play(size_t thread) {
    player *const self = &w.players[thread];
    gc_heap_use(heap);
    gc_enter();
    for (size_t i = 0; i < CALLS; i++) {
        choose_call()->make(self);
        check_reachable();
    }
    system_fail_nth(0, false);
}

static void on_error(gc_error error, const char *message, void *context) {
    (void)context;
    if (error != GC_ERR_NO_MEMORY || !w.is_scarce) {
        (void)fprintf(stderr, "failed: %s\n", message);
        abort();
    }
}

static void drop_everything(void) {
    w.is_ending = true;
    for (size_t i = 0; i < PLACES; i++) {
        gc_exchange(NULL, &w.table[i], NULL);
        gc_exchange(NULL, &w.refs[i], NULL);
        gc_release(w.handles[i]);
        gc_slot_clear(&w.slots[i]);
    }
    gc_scope_clear();
    /* The first finds the finalizable objects, and the second those that only they reached. */
    for (size_t i = 0; i < 3; i++) {
        gc_collect();
    }
}

static void run_seed(uint64_t seed) {
    static const size_t factors[] = {0, 0, 1, 1, 4};
    static const size_t switch_odds[] = {3, 8, 30, 200};
    static const char *const options[] = {"", "stepsize=0", "stepsize=0,major=1B",
                                          "stepsize=4,major=1B,minor=200B", "early_free=off,major=1B"};
    w = (world){.source = choices_from_seed(seed)};
    w.is_scarce = choose_one_in(&w.source, 4);
    for (size_t i = 0; i < call_kind_count; i++) {
        weights[i] = call_kinds[i].weight * (i < ALWAYS_THERE ? 1 : CHOOSE_FROM(&w.source, factors));
    }
    require(gc_init_with("shared=on,max_pause=50us,idle=off") == GC_OK);
    require(gc_configure(CHOOSE_FROM(&w.source, options)) == GC_OK);
    heap = gc_heap_current();
    /* As with background=on, but any thread's gc_step stands in for the library's. */
    parcels_queue(&heap->parcels, choose_one_in(&w.source, 2));
    w.pairs = gc_ephemerons_new(NULL);
    for (size_t i = 0; i < PLACES; i++) {
        w.keys[i] = gc_new(item);
    }
    turns_run(&w.source, CHOOSE_FROM(&w.source, switch_odds), play, check_reachable);
    require(gc_verify() == 0);
    drop_everything();
    require(w.is_scarce || gc_stats().objects == 0);
    gc_exit();
}

int main(int argc, char **argv) {
    uint64_t first = 1;
    uint64_t count = 0;
    if (argc != 2 || !parse_number(argv[1], &count) || !parse_number(getenv("GENGC_SEED"), &first)) {
        (void)fputs("usage: [GENGC_SEED=FIRST] test-interleaved SEEDS\n", stderr);
        return 2;
    }
    /* Waking a thread on the same core is many times faster. */
    cpu_set_t one_core;
    CPU_ZERO(&one_core);
    CPU_SET((size_t)sched_getcpu(), &one_core);
    sched_setaffinity(0, sizeof one_core, &one_core);
    gc_on_error(on_error, NULL);
    for (uint64_t seed = first; seed < first + count; seed++) {
        printf("GENGC_SEED=%" PRIu64 " %s 1\n", seed, argv[0]);
        (void)fflush(stdout);
        run_seed(seed);
    }
    return 0;
}
