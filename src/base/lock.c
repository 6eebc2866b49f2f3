#include "base/lock.h"

#include "base/clock.h"
#include "base/interleave.h"

/* Twice the longest step of a holder that is running. One that takes longer has lost its core. */
static const nanoseconds spin_max = 100 * MICROSECOND;

void lock_init(lock_state *lock) {
    pthread_mutex_init(&lock->mutex, NULL);
}

static bool try_to_take(lock_state *lock) {
    return !atomic_load_explicit(&lock->is_held, memory_order_relaxed) &&
           pthread_mutex_trylock(&lock->mutex) == 0;
}

static NEVER_INLINE void wait_for(lock_state *lock) {
    atomic_fetch_add_explicit(&lock->waiters, 1, memory_order_relaxed);
    for (const nanoseconds began = clock_now(); !try_to_take(lock);) {
        if (!interleave_as(true) && clock_now() - began > spin_max) {
            pthread_mutex_lock(&lock->mutex);
            break;
        }
    }
    atomic_fetch_sub_explicit(&lock->waiters, 1, memory_order_relaxed);
}

void lock_take(lock_state *lock) {
    interleave();
    if (!try_to_take(lock)) {
        wait_for(lock);
    }
    atomic_store_explicit(&lock->is_held, true, memory_order_relaxed);
    atomic_store_explicit(&lock->times_taken, lock_times_taken(lock) + 1, memory_order_relaxed);
}

void lock_give(lock_state *lock) {
    atomic_store_explicit(&lock->is_held, false, memory_order_relaxed);
    pthread_mutex_unlock(&lock->mutex);
    interleave();
}

void lock_let_waiter_in(lock_state *lock, uint64_t times_taken) {
    while (lock_is_wanted(lock) && lock_times_taken(lock) == times_taken) {
        let_others_run();
    }
}

void lock_forget_waiters(lock_state *lock) {
    atomic_store_explicit(&lock->waiters, 0, memory_order_relaxed);
}
