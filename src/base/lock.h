/* A mutex whose holder can see that others want it, and so cut its work short. They spin for that long before
 * they sleep. */
#ifndef GENGC_BASE_LOCK_H
#define GENGC_BASE_LOCK_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    pthread_mutex_t mutex;
    /* These three are only hints and statistics, so they are relaxed. The mutex orders all else. */
    atomic_bool is_held;
    atomic_uint waiters;
    _Atomic uint64_t times_taken;
} lock_state;

/* `lock` is all zeros. */
void lock_init(lock_state *lock);
void lock_take(lock_state *lock);
void lock_give(lock_state *lock);
/* Comes after lock_give, and returns once a thread that was waiting has had its turn. */
void lock_let_waiter_in(lock_state *lock, uint64_t times_taken);
/* For the child of a fork, whose one thread holds the lock. */
void lock_forget_waiters(lock_state *lock);

static inline bool lock_is_wanted(const lock_state *lock) {
    return atomic_load_explicit(&lock->waiters, memory_order_relaxed) > 0;
}

static inline uint64_t lock_times_taken(const lock_state *lock) {
    return atomic_load_explicit(&lock->times_taken, memory_order_relaxed);
}

#endif
