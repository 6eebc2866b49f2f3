/* What one thread has of a shared heap: a mutator of its own with its young nodes, and the handshake by which
 * it uses those without the lock and by which another thread stops it.
 *
 *   the thread                          the lock's holder
 *   is_busy = true                      acknowledged = STOP_REQUESTED
 *   (fence)                             fence on all threads
 *   read acknowledged and open epoch    read is_busy
 *
 * Either the thread sees the request and takes the lock, or the holder sees it busy and waits. The thread's
 * own fence costs no instruction, as long as the kernel runs the holder's (base/sync.h). A busy thread never
 * waits, and calls nothing of the program's. Only the thread itself, under the lock, takes a request to stop
 * back, and so the lock shows it all that was done for it while it was stopped. */
#ifndef GENGC_THREADS_THREAD_H
#define GENGC_THREADS_THREAD_H

#include "base/sync.h"
#include "collect/statistics.h"

#define STOP_REQUESTED ((epoch_number)0)
/* Keeps `acknowledged` from ever being equal to the epoch, so that only threads which need a real fence test
 * for that. */
#define NEEDS_OWN_FENCE ((epoch_number)1 << 63)

typedef struct {
    atomic_bool is_busy;
    _Atomic epoch_number acknowledged; /* the epoch in which the thread may work without the lock */
    const _Atomic epoch_number *open;
} handshake_state;

/* A young node has its owner's number in the place of a count. */
typedef uint16_t thread_number;

enum {
    THREADS_MAX = (NODE_COUNT_STUCK >> NODE_COUNT_SHIFT) - 1,
    /* So many minors that leave nothing to hand over may pass without the lock. */
    UNREPORTED_MINORS_MAX = 16,
    /* So many destructors may be armed without it, which is half of those that close an epoch. */
    UNREPORTED_ARMINGS_MAX = 32
};

/* The thread changes it while it is busy. Otherwise the lock's holder may, once the thread is stopped. */
typedef struct {
    handshake_state handshake;
    epoch_number epoch;              /* of its last checkpoint, or 0 while it is parked */
    bool needs_checkpoint;           /* its last minor has published what only its scopes or roots hold */
    node *unreclaimed;               /* a chain of dead nodes whose attachments need the lock */
    uint32_t survivors[CLASS_COUNT]; /* the cells that its supplies have lost to the old generation */

    /* The finalizers and destructors that it has made since it last waited for another thread to run some. */
    size_t finalizers_made;
    bool was_refused; /* memory, since it last ran finalizers */

    uint64_t spent_at_turn; /* budget_spent when it last took its turn at the collector's work */
    size_t touched_bytes;   /* of this struct, whose link cache comes last and may never be filled */
    uint64_t reported_bytes;
    work_units unreported_work; /* of its minors */
    work_units unreported_freeing;
    size_t unreported_armings;
    size_t unreported_minors;
    nanoseconds minor_lengths[UNREPORTED_MINORS_MAX];

    list_link in_registry;
    local_accounts accounts;
    mutator_state mutator;
} thread_state;

/* This thread's part of its current heap, if that is shared. It is NULL while the thread has the lock. */
extern HIDDEN _Thread_local thread_state *current_thread TLS_MODEL;

/* Runs the thread's minor if that is due, and frees what its lease allows, without the lock. Returns true if
 * that has given it a new budget or new cells. The thread is not busy. */
bool thread_collect_and_renew(thread_state *thread);

/* For a destructor that the busy thread arms. Its next hand-over reports that. */
static inline void thread_note_arming(thread_state *thread) {
    thread->unreported_armings++;
    thread->finalizers_made++;
}

/* ---- Under the lock. */

void thread_init(thread_state *thread, gc_heap *heap, thread_number number);
void thread_end(thread_state *thread);
/* Gives the graph the thread's log, and enters what it has allocated and collected in the statistics. */
void thread_hand_over(thread_state *thread);
/* The thread's minor, the counting of its new scope entries and changed roots, and a hand-over. Afterwards
 * the graph knows of all that the thread holds. The heap's mutator is acting for it. */
void thread_tell_all_holds(thread_state *thread, cause why);
/* Makes every young node old, dead or alive, so that the next minor frees none. */
void thread_keep_all(thread_state *thread);
void thread_enter_epoch(thread_state *thread, epoch_number epoch);
/* The thread has done its share of the collector's work. It gets cells and records for those that have
 * survived, as far as there is memory. With a lease it also gets holds to end, each of which is
 * expected to free so many bytes. */
void thread_end_turn(thread_state *thread, size_t bytes_per_hold);
/* It has no young node. Gives back all that it does not need while it makes no calls. */
void thread_park(thread_state *thread);

/* The thread for which the lock's holder is acting, or NULL. */
static inline thread_state *thread_of_call(const gc_heap *heap) {
    return heap->mutator.caller ? CONTAINER_OF(heap->mutator.caller, thread_state, mutator) : NULL;
}

static inline thread_number thread_number_in(uint32_t young_state) {
    return (thread_number)(young_state >> NODE_COUNT_SHIFT);
}

static inline void thread_set_finalizers_made(thread_state *thread, size_t count) {
    thread->finalizers_made = count;
}

static inline void thread_set_refused(thread_state *thread, bool was_refused) {
    thread->was_refused = was_refused;
}

static inline bool thread_is_parked(const thread_state *thread) {
    return thread->epoch == 0;
}

static inline bool thread_minor_is_due(const thread_state *thread) {
    return thread->mutator.budget.terms.is_automatic && budget_minor_is_due(&thread->mutator.budget);
}

/* Whether the thread has gone as far as it may without the lock. */
static inline bool thread_turn_is_due(const thread_state *thread) {
    const budget_state *const budget = &thread->mutator.budget;
    return thread->needs_checkpoint || budget_spent(budget) >= budget->terms.look_at ||
           thread->unreported_minors == UNREPORTED_MINORS_MAX ||
           thread->unreported_armings == UNREPORTED_ARMINGS_MAX;
}

/* ---- The thread's side of the handshake. */

/* The release lets a holder that sees the flag clear also see all that the thread did while it was set. */
ALWAYS_INLINE void handshake_end(handshake_state *handshake) {
    interleave();
    atomic_store_explicit(&handshake->is_busy, false, memory_order_release);
}

/* Makes the thread busy unless it has been stopped, whatever the epoch. Its two accesses, and the two of the
 * holder, are sequentially consistent, which takes the place of the fences. */
ALWAYS_INLINE bool handshake_begin_fenced(handshake_state *handshake) {
    atomic_exchange(&handshake->is_busy, true);
    interleave();
    if (atomic_load(&handshake->acknowledged) != STOP_REQUESTED) {
        return true;
    }
    handshake_end(handshake);
    return false;
}

/* Makes the thread busy, unless it has been stopped or its epoch has been closed. Without `may_fence` it also
 * fails where the thread has to run a fence of its own.
 *
 * The epoch is read relaxed, on aarch64 too. A stale number only makes this call one that began before the
 * epoch was closed. It cannot be stale if another thread has seen the new one and has then told this one
 * anything, by a lock, a pipe or an exchange, because reads of one word never go back in time. */
ALWAYS_INLINE bool handshake_begin(handshake_state *handshake, bool may_fence) {
    interleave();
    atomic_store_explicit(&handshake->is_busy, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    const epoch_number acknowledged = atomic_load_explicit(&handshake->acknowledged, memory_order_relaxed);
    const epoch_number open = atomic_load_explicit(handshake->open, memory_order_relaxed);
    interleave();
    if (LIKELY(acknowledged == open)) {
        return true;
    }
    if (may_fence && acknowledged == (open | NEEDS_OWN_FENCE)) {
        return handshake_begin_fenced(handshake);
    }
    handshake_end(handshake);
    return false;
}

/* ---- The side of the lock's holder. */

/* For the holder's own thread, which may then work without the lock until that epoch is closed. */
static inline void handshake_acknowledge(handshake_state *handshake, epoch_number epoch, fence_kind fence) {
    const epoch_number value = fence == FENCE_BY_KERNEL ? epoch : epoch | NEEDS_OWN_FENCE;
    atomic_store_explicit(&handshake->acknowledged, fence == FENCE_BY_LOCK ? STOP_REQUESTED : value,
                          memory_order_relaxed);
}

/* For another thread, fence_all_threads has to follow before the lock is given up. */
static inline void handshake_request_stop(handshake_state *handshake) {
    atomic_store(&handshake->acknowledged, STOP_REQUESTED);
    interleave();
}

static inline bool handshake_stop_is_requested(const handshake_state *handshake) {
    return atomic_load_explicit(&handshake->acknowledged, memory_order_relaxed) == STOP_REQUESTED;
}

/* Whether the holder may act for the thread, until it gives up the lock. */
static inline bool handshake_is_stopped(const handshake_state *handshake) {
    return handshake_stop_is_requested(handshake) && !atomic_load(&handshake->is_busy);
}

static inline void handshake_wait_until_stopped(const handshake_state *handshake) {
    while (!handshake_is_stopped(handshake)) {
        let_others_run();
    }
}

#endif
