/* Finalizers. A record is armed while its object lives. When a collection finds the object dead, the record
 * starts to wait, and then it is a counted hold: the object and all that it reaches stay intact until the
 * finalizer has run.
 *
 *   armed --a minor or early freeing--> batch --that collection ends-----> ready --> runs
 *         --a major-------------------> found --all they reach is marked--> ready
 *
 * Collections only queue finalizers. They run later, in calls where the program expects that. */
#ifndef GENGC_WEAK_FINALIZER_H
#define GENGC_WEAK_FINALIZER_H

#include "base/compiler.h"
#include "weak/destructor.h"
#include "weak/ownership.h"

typedef struct {
    list_link link;     /* in `armed`, `batch`, `found` or `ready` */
    list_link in_young; /* in `young`, while is_young is set */
    node *object;
    gc_finalizer function;
    uint64_t arming; /* its number, for running the last armed first */
    /* What `round` will be once this record has moved from `found` to `ready`. 0 if no major found it. */
    uint64_t found_in_round;
    bool is_waiting;
    bool is_young;
    bool armed_by_finalizer;
} finalizer_record;

/* Calls the program's pressure handler, which has to wait for a call in which finalizers may run. */
typedef void (*pressure_callback)(gc_heap *heap);

typedef struct {
    /* For threads that poll without the lock. It has a cache line to itself, which is seldom written. */
    struct {
        _Alignas(CACHE_LINE_SIZE) atomic_bool has_work;
    };
    table records; /* by node */
    list armed;    /* newest first */
    list young;    /* those of `armed` that the next minor has to look at, newest first */
    list batch;
    list found;
    list ready; /* they run from last to first */
    uint64_t armings;
    uint64_t round; /* how often `found` has been moved to `ready` */

    size_t waiting;             /* in `batch`, `found` and `ready` */
    size_t waiting_for_major;   /* in `found` */
    size_t waiting_for_program; /* those of `waiting` that no finalizer armed */
    /* About how much the objects of those and of the waiting destructors take, outside their cells. */
    size_t waiting_bytes;
    /* Some that wait may reach garbage which no collection has seen to be dead. They keep it even from a
     * major. */
    bool may_shelter_garbage;
    bool some_await_major; /* early freeing has left a dead finalizable object to the next major */
    bool batch_is_unsorted;

    bool run_automatically; /* the option finalizers */
    bool marks_slots;       /* the option verify: the slots of a destroyed object are marked dead */
    bool are_closed;        /* the heap is ending, and arming does nothing */
    size_t extra_runs;      /* what the next batch runs beyond RUNS_MIN, for the armings since the last */
    uint64_t runs;          /* calls of the program's code, where a batch of destructors is one */
    uint64_t finalized;     /* finalizers that have run */
    size_t neglected;       /* armings of either kind since the last of those calls */
    pressure_callback pressure_call;  /* NULL unless one is waiting */
    destructor_state destructors;     /* they run where finalizers do, and as if they were some */
    const ownership_state *ownership; /* and so do those of owned objects that have had to wait */
    const gc_stack *running_stack;    /* NULL unless a finalizer is running */
    size_t running_depth;             /* of that finalizer's own scope */
    const mutator_state *running_for; /* in a shared heap, the thread on which it runs, or the last one ran */
    cancellability cancellability;    /* of that thread before it */
    bool has_been_left_more;          /* another thread would have run all that are ready */
} finalizer_state;

static inline void finalizers_init(finalizer_state *finalizers, const ownership_state *ownership) {
    finalizers->ownership = ownership;
}

/* Takes the options `finalizers` and `verify`. */
void finalizers_configure(finalizer_state *finalizers, bool run_automatically, bool verifies);

/* The record of an object, or NULL. */
finalizer_record *finalizer_of(const finalizer_state *finalizers, const graph_state *graph,
                               const node *object);
/* Arms, replaces or with NULL disarms. False, with nothing changed, without memory. */
bool finalizer_set(finalizer_state *finalizers, mutator_state *mutator, node *object, gc_finalizer function);

/* A record leaves `young` when minors need not look at it again. */
void finalizer_leave_young(finalizer_state *finalizers, finalizer_record *record);
/* Makes the finalizer of a dead object wait, until the collection releases its batch. */
void finalizer_add_to_batch(finalizer_state *finalizers, graph_state *graph, finalizer_record *record);
void finalizers_release_batch(finalizer_state *finalizers);

/* Only a part of what died together has been queued; see may_shelter_garbage. */
static inline void finalizers_note_sheltering(finalizer_state *finalizers) {
    finalizers->may_shelter_garbage = true;
}

static inline void finalizers_note_left_to_major(finalizer_state *finalizers) {
    finalizers->some_await_major = true;
}

/* For a major, in this order. finalizers_find_unmarked returns less than the budget only when it is over. */
void finalizers_start_major(finalizer_state *finalizers);
work_units finalizers_find_unmarked(finalizer_state *finalizers, graph_state *graph, work_units budget);
void finalizers_release_found(finalizer_state *finalizers);

/* Shades the object of one waiting finalizer, from the cursor of `ready` or `found`. Returns 0 at the end. */
work_units finalizers_shade_next(finalizer_state *finalizers, graph_state *graph);

/* Runs up to `most` that are ready, unless one is running already. Returns how many ran. */
size_t finalizers_run(finalizer_state *finalizers, mutator_state *mutator, size_t most);
/* Runs up to `most` destructors and no finalizer, unless one is running already. Returns how many ran. */
size_t finalizers_run_destructors(finalizer_state *finalizers, mutator_state *mutator, size_t most);
/* If they are due, runs enough to keep ahead of the program's armings, but no more than `share` of either
 * kind. */
void finalizers_run_some(finalizer_state *finalizers, mutator_state *mutator, size_t share);

/* Whether so many have been armed and are waiting that the program is plainly not going to run them. */
bool finalizers_are_neglected(const finalizer_state *finalizers);

static inline void finalizers_note_arming(finalizer_state *finalizers) {
    finalizers->neglected++;
}

/* For a destructor that is being queued. */
static inline void finalizers_add_waiting_bytes(finalizer_state *finalizers, size_t bytes) {
    finalizers->waiting_bytes += bytes;
}

/* Comes before a shared heap's lock is given up, if finalizers may have been queued or run under it. */
void finalizers_announce(finalizer_state *finalizers);

/* Any thread may ask. It may miss those that another is just queueing. */
static inline bool finalizers_have_work(const finalizer_state *finalizers) {
    return atomic_load_explicit(&finalizers->has_work, memory_order_relaxed) ||
           ownership_waiting(finalizers->ownership) > 0;
}

/* How many finalizers and destructors have ever run. */
static inline uint64_t finalizers_finished(const finalizer_state *finalizers) {
    return finalizers->finalized + destructors_finished(&finalizers->destructors);
}

/* The callback runs once, after the finalizers that are ready. NULL withdraws it. */
static inline void finalizers_request_pressure_call(finalizer_state *finalizers, pressure_callback callback) {
    finalizers->pressure_call = callback;
}

/* Calls the program's code on the terms of a finalizer: in a scope of its own, and without the lock. */
void finalizers_call_as_one(finalizer_state *finalizers, mutator_state *mutator, gc_finalizer function,
                            void *argument);
/* For the end of the heap. */
void finalizers_run_all_and_close(finalizer_state *finalizers, mutator_state *mutator);
/* For a call that would run all that are ready, while another thread is running one. That one does it. */
void finalizers_leave_to_runner(finalizer_state *finalizers, const mutator_state *mutator);

/* A finalizer that is running has made the heap shared. */
static inline void finalizers_note_sharing(finalizer_state *finalizers, const mutator_state *mutator) {
    finalizers->running_for = mutator->caller;
}

/* The running finalizer has returned, or longjmp has left it. */
void finalizer_stop_running(finalizer_state *finalizers, mutator_state *mutator);

static inline finalizer_record *finalizer_in_young(list_link *link) {
    return CONTAINER_OF(link, finalizer_record, in_young);
}

static inline bool finalizer_is_running(const finalizer_state *finalizers) {
    return finalizers->running_stack != NULL;
}

static inline bool finalizer_is_running_here(const finalizer_state *finalizers,
                                             const mutator_state *mutator) {
    return finalizer_is_running(finalizers) && finalizers->running_for == mutator->caller;
}

/* Any thread may ask. */
static inline bool finalizers_are_automatic(const finalizer_state *finalizers) {
    return RACING(bool, finalizers->run_automatically);
}

static inline size_t destructors_waiting(const finalizer_state *finalizers) {
    return finalizers->destructors.waiting + ownership_waiting(finalizers->ownership);
}

static inline size_t finalizers_pending(const finalizer_state *finalizers) {
    return finalizers->waiting - finalizers->waiting_for_major + destructors_waiting(finalizers);
}

static inline bool finalizers_are_due(const finalizer_state *finalizers) {
    return (finalizers->ready.first || destructors_waiting(finalizers) > 0 || finalizers->pressure_call) &&
           !finalizer_is_running(finalizers) && finalizers->run_automatically;
}

#endif
