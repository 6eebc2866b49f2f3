/* How a thread of a shared heap changes its own things without the lock, and how another thread stops it.
 *
 *   the thread                     the lock's holder
 *   is_busy = true                 ticket = none
 *   (fence)                        fence on all threads
 *   read ticket and open epoch     read is_busy
 *
 * Either the thread sees that it has no ticket and takes the lock, or the holder sees it busy and waits. The
 * thread's own fence costs no instruction, as long as the kernel runs the other (base/fence.h). A busy thread
 * never waits, and calls nothing of the program's. Only the thread itself, under the lock, renews its ticket,
 * and so the lock shows it all that was done for it while it was stopped. */
#ifndef GENGC_MUTATOR_PRESENCE_H
#define GENGC_MUTATOR_PRESENCE_H

#include "base/sync.h"
#include "graph/epoch.h"

#define NO_TICKET ((epoch_number)0)
/* Keeps a ticket from ever being equal to the epoch, so that only threads which need a real fence test for
 * that. */
#define TICKET_NEEDS_FENCE ((epoch_number)1 << 63)

/* All zeros is a stopped thread. */
typedef struct {
    atomic_bool is_busy;
    _Atomic epoch_number ticket;
    const _Atomic epoch_number *open;
} presence_state;

/* The release lets a holder that sees the flag clear also see all that the thread did while it was set. */
ALWAYS_INLINE void presence_end(presence_state *presence) {
    interleave();
    atomic_store_explicit(&presence->is_busy, false, memory_order_release);
}

/* Makes the thread busy unless it has been stopped, whatever the epoch. Both accesses here, and the two of
 * the holder, are sequentially consistent, which takes the place of the fences. */
ALWAYS_INLINE bool presence_begin_in_any_epoch(presence_state *presence) {
    atomic_exchange(&presence->is_busy, true);
    interleave();
    if (atomic_load(&presence->ticket) != NO_TICKET) {
        return true;
    }
    presence_end(presence);
    return false;
}

/* Sets the flag, and returns whether the thread may go on. If not, presence_begin has to follow.
 *
 * The epoch is read relaxed, on aarch64 too. A stale number only makes this call one that began before the
 * epoch was closed. It cannot be stale if another thread has seen the new one and has then told this one
 * anything, by a lock, a pipe or an exchange, because reads of one word never go back in time. */
ALWAYS_INLINE bool presence_begin_quickly(presence_state *presence) {
    interleave();
    atomic_store_explicit(&presence->is_busy, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    const epoch_number ticket = atomic_load_explicit(&presence->ticket, memory_order_relaxed);
    const epoch_number open = atomic_load_explicit(presence->open, memory_order_relaxed);
    interleave();
    return LIKELY(ticket == open);
}

/* Makes the thread busy, unless it has been stopped or its epoch has been closed. */
ALWAYS_INLINE bool presence_begin(presence_state *presence) {
    if (presence_begin_quickly(presence)) {
        return true;
    }
    if (atomic_load_explicit(&presence->ticket, memory_order_relaxed) ==
        (atomic_load_explicit(presence->open, memory_order_relaxed) | TICKET_NEEDS_FENCE)) {
        return presence_begin_in_any_epoch(presence);
    }
    presence_end(presence);
    return false;
}

static inline void presence_init(presence_state *presence, const epoch_state *epochs) {
    presence->open = &epochs->announced;
}

/* The rest is for the lock's holder. */

static inline void presence_renew(presence_state *presence, epoch_number epoch, fence_kind fence) {
    const epoch_number ticket = fence == FENCE_BY_KERNEL ? epoch : epoch | TICKET_NEEDS_FENCE;
    atomic_store_explicit(&presence->ticket, fence == FENCE_BY_LOCK ? NO_TICKET : ticket,
                          memory_order_relaxed);
}

static inline bool presence_has_ticket(const presence_state *presence) {
    return atomic_load_explicit(&presence->ticket, memory_order_relaxed) != NO_TICKET;
}

/* For another thread's ticket, fence_all_threads has to follow before the lock is given up. */
static inline void presence_revoke(presence_state *presence) {
    atomic_store(&presence->ticket, NO_TICKET);
    interleave();
}

/* Whether the holder may act for the thread, until it gives up the lock. */
static inline bool presence_is_stopped(const presence_state *presence) {
    return !presence_has_ticket(presence) && !atomic_load(&presence->is_busy);
}

#endif
