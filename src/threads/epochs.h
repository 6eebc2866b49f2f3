/* Checkpoints, and the closing and ending of epochs. docs/design.md has the argument for them, and
 * graph/epoch.h the deferred decrements that wait for them. All here needs the lock.
 *
 * A checkpoint tells the graph of all that one thread holds, and moves the thread to the open epoch. An epoch
 * is closed by raising one number, and ends when every active thread has made a checkpoint since. For a
 * thread that makes no call, the lock's holder makes it.
 *
 * Each epoch costs every active thread a minor at a bad moment, and garbage waits for up to two of them. So
 * epochs go by weight: what has been promoted, how many holds have gone, and how much links and external
 * memory have grown. Finalizers and destructors may stand for something scarcer, and go by their number. */
#ifndef GENGC_THREADS_EPOCHS_H
#define GENGC_THREADS_EPOCHS_H

#include "threads/registry.h"

/* Long enough for the kernel to move a thread that is waited for to this core. */
#define SHORT_NAP (50 * MICROSECOND)

typedef struct threads_state {
    registry_state registry;
    nanoseconds waiting_since; /* for the threads that lag */
    /* See epochs_set_leeway. */
    size_t leeway;
    size_t dropped_bytes;
    size_t bytes_per_hold; /* promoted for each that has gone, in the epoch that was closed last */
    /* Since the last epoch was closed. */
    size_t external_bytes;
    size_t armings;
    size_t least_in_use;
    /* When that was. */
    nanoseconds closed_at;
    uint64_t promoted_at_close;
    uint64_t deferred_at_close;
    uint64_t allocated_at_close;
    size_t side_bytes_at_close;
    table_stamp snapshots_at_close;
} threads_state;

typedef enum {
    THEN_GO_ON,
    THEN_PARK,
    KEEPING_ALL /* it frees no young node, since inspection may be about to ask for one */
} checkpoint_kind;

/* How little it takes for an epoch to be closed. */
typedef enum {
    FOR_WEIGHT,
    FOR_ANY_HOLD,
    FOR_ANY_THREAD /* also each tick while another is active */
} epoch_eagerness;

/* Takes the lock, and has the heap's mutator act for the calling thread, which may be NULL. */
void threads_lock(gc_heap *heap, thread_state *thread);
/* Gives the lock up. The thread is in the open epoch, and may work without the lock again. */
void threads_unlock(gc_heap *heap);
/* Lets a thread that wants the lock have it. It sleeps for `nap` in any case. An epoch may end
 * meanwhile, so no pause is open. */
void threads_yield_lock(gc_heap *heap, nanoseconds nap);

/* For the thread that the heap's mutator is acting for. */
void checkpoint_take(gc_heap *heap, cause why);
/* For another active thread. It is stopped first, which waits for the end of its call. */
void checkpoint_force(gc_heap *heap, thread_state *thread);

/* Takes one short step: closes an epoch, parks a few threads that lag, or ends the epoch. Returns false if
 * all that it can do is wait. `is_awaited` says that a call cannot go on before the epoch has ended. */
bool epochs_advance(gc_heap *heap, bool is_awaited);
/* Stops every thread until the lock is given up, and brings the graph to what the program has now: every hold
 * is counted, and none that has gone. In a heap that is not shared it does nothing. */
void epochs_stop_all(gc_heap *heap, checkpoint_kind kind);
/* Makes the reserved decrements due. It also hands the caller's log over, which ends the holds of its lease.
 */
void epochs_release_reserve(gc_heap *heap);
/* Applies deferred decrements, and drops frames, whose epoch has ended. */
void epochs_end_holds(gc_heap *heap, work_units budget);

/* Comes before each grant. Under a limit, an epoch is closed at no more than this weight, and threads wait
 * for it at twice that. A hold that has gone weighs `dropped_bytes`, if that is more than usual. */
static inline void epochs_set_leeway(gc_heap *heap, size_t bytes, size_t dropped_bytes) {
    heap->threads->least_in_use =
        min_size(heap->threads->least_in_use, pages_limited_in_use(&heap->graph.space.pages));
    heap->threads->dropped_bytes = dropped_bytes;
    heap->threads->leeway = bytes;
}

static inline void epochs_note_external(gc_heap *heap, size_t bytes) {
    heap->threads->external_bytes += bytes;
}

static inline void epochs_note_arming(gc_heap *heap) {
    heap->threads->armings++;
}

/* Milliseconds until epochs_advance is due. -1 is never. */
int epochs_timeout(const gc_heap *heap, epoch_eagerness eagerness);
/* Whether holds have piled up enough to close the open epoch. */
bool epochs_are_heavy(const gc_heap *heap);
/* Whether so much has piled up behind the closed epoch that threads have to wait for it. */
bool epochs_are_stalled(const gc_heap *heap);

/* ---- For a call that meets what belongs to another thread. They do nothing in a heap that is not shared. */

/* If the node is another thread's young one, this forces the owner's checkpoint and returns true. The node is
 * old or gone then, and the caller has to look for it again. */
bool threads_meet_owner(gc_heap *heap, const node *found);
/* Makes sure that the stack is current on no other thread. */
void threads_claim_stack(gc_heap *heap, gc_stack *stack);
/* Comes before the lock's holder changes the root of a field, which may be a local of any thread. */
void threads_claim_local(gc_heap *heap, const void *field);
/* moves_find, for the moves of every thread. It stops the others until the lock is given up. */
node *threads_find_move(gc_heap *heap, const void *address);

static inline registry_state *registry_of(const gc_heap *heap) {
    return &heap->threads->registry;
}

static inline bool threads_others_are_active(const gc_heap *heap) {
    return registry_of(heap)->active_count > (heap->mutator.caller != NULL);
}

#endif
