/* Three threads make random calls on a small shared heap, end, are replaced and fork, and a seed switches
 * among them at any step of the library's. At each switch, and after each call, all that is reachable has to
 * be there, and not be taken for dead. At the end nothing else may be there. */
#include "interleaved.h"

#include "calls/call.h"
#include "memory/system.h"
#include "schedule/task.h"
#include "support/arguments.h"
#include "support/require.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>

enum { CALLS = 400, CALL_KINDS_MAX = 48, ALWAYS_THERE = 4 };

world w;
static size_t weights[CALL_KINDS_MAX];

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

void make_calls(player *self) {
    for (; self->calls_left > 0 && !self->is_ending; self->calls_left--) {
        choose_call()->make(self);
        check_reachable();
    }
    system_fail_nth(0, false);
}

void close_epoch(void) {
    LOCK_IF_SHARED;
    if (!epoch_is_closed(&w.heap->graph.epochs)) {
        task_run_alone(w.heap, (task){.kind = TASK_EPOCH});
    }
}

/* It ends with its scope open and its local set. */
static void *live(void *argument) {
    player *const self = argument;
    item *local = NULL;
    *self = (player){.calls_left = self->calls_left, .borrowers = self->borrowers, .local = &local};
    gc_heap_use(w.heap);
    gc_enter();
    make_calls(self);
    while (self->borrowers > 0) {
        turns_wait();
    }
    *self = (player){.calls_left = self->calls_left};
    return NULL;
}

/* The new thread acts in this one's turns, up to the last of its destructors. */
static void play(size_t part) {
    player *const self = &w.players[part];
    for (self->calls_left = CALLS; self->calls_left > 0;) {
        pthread_t thread;
        require(pthread_create(&thread, NULL, live, self) == 0 && pthread_join(thread, NULL) == 0);
        check_reachable();
    }
}

static void on_error(gc_error error, const char *message, void *context) {
    (void)context;
    if (error != GC_ERR_NO_MEMORY || !w.is_scarce) {
        (void)fprintf(stderr, "failed: %s\n", message);
        abort();
    }
}

void end_world(void) {
    require(gc_verify() == 0);
    w.is_ending = true;
    for (size_t i = 0; i < PLACES; i++) {
        gc_exchange(NULL, &w.table[i], NULL);
        gc_exchange(NULL, &w.refs[i], NULL);
        gc_release(w.handles[i]);
        gc_slot_clear(&w.slots[i]);
        gc_assign(&w.globals[i], NULL);
        gc_stack_free(w.coroutines[i]);
    }
    gc_link(GC_ROOT, w.pairs, NULL);
    for (size_t i = 0; i < PLACES; i++) {
        gc_link(GC_ROOT, w.keys[i], NULL);
    }
    gc_assign(&w.shelf->bytes.start, NULL);
    gc_assign(&w.shelf->bytes.inside, NULL);
    gc_unwind(0);
    gc_scope_clear();
    /* The first finds the finalizable objects, and the second those that only they reached. */
    for (size_t i = 0; i < 3; i++) {
        gc_collect();
    }
    require(w.is_scarce || gc_stats().objects == 1);
    gc_exit();
}

static void run_seed(uint64_t seed) {
    static const size_t factors[] = {0, 0, 1, 1, 4};
    static const size_t switch_odds[] = {3, 8, 30, 200};
    static const char *const options[] = {"", "stepsize=0", "stepsize=0,major=1B",
                                          "stepsize=4,major=1B,minor=200B", "early_free=off,major=1B"};
    w = (world){.source = choices_from_seed(seed)};
    w.is_scarce = choose_one_in(&w.source, 4);
    w.typed_quarters = choose_below(&w.source, 5);
    for (size_t i = 0; i < call_kind_count; i++) {
        weights[i] = call_kinds[i].weight * (i < ALWAYS_THERE ? 1 : CHOOSE_FROM(&w.source, factors));
    }
    require(gc_init_with("shared=on,max_pause=50us,idle=off") == GC_OK);
    require(gc_configure(CHOOSE_FROM(&w.source, options)) == GC_OK);
    w.heap = gc_heap_current();
    w.pairs = gc_ephemerons_new(GC_ROOT);
    gc_enter();
    w.shelf = new_item(sizeof(item), NULL);
    gc_link(GC_ROOT, NULL, w.shelf);
    gc_leave();
    for (size_t i = 0; i < PLACES; i++) {
        w.keys[i] = gc_calloc(1, sizeof(item), GC_ROOT, NULL);
        w.coroutines[i] = gc_stack_new();
    }
    turns_run(&w.source, CHOOSE_FROM(&w.source, switch_odds), play, check_reachable);
    end_world();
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
