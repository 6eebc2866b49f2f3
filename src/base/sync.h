/* How threads wait for each other: bells, fences and a lock. */
#ifndef GENGC_BASE_SYNC_H
#define GENGC_BASE_SYNC_H

#include "base/compiler.h"
#include "base/units.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Interleaving marks the places at which it matters that another thread may run, and short waits for one. A
 * test can take over at all of them, and so choose the order in which threads run. */

#ifdef GENGC_TESTING
/* `is_waiting` says that the calling thread cannot go on until another has. */
extern void (*interleaving_hook)(bool is_waiting);
/* It stands in for the clock meanwhile: whether a thread that makes no call has been waited for long enough.
 */
extern bool interleaved_wait_is_over;

static inline bool is_interleaved(void) {
    return interleaving_hook != NULL;
}

/* Returns whether a test has taken over. */
static inline bool interleave_as(bool is_waiting) {
    if (interleaving_hook) {
        interleaving_hook(is_waiting);
    }
    return is_interleaved();
}
#else
enum { interleaved_wait_is_over = false };

ALWAYS_INLINE bool is_interleaved(void) {
    return false;
}

ALWAYS_INLINE bool interleave_as(bool is_waiting) {
    (void)is_waiting;
    return false;
}
#endif

ALWAYS_INLINE void interleave(void) {
    (void)interleave_as(false);
}

ALWAYS_INLINE void interleave_if(bool is_shared) {
    if (is_shared) {
        interleave();
    }
}

/* For a loop that waits for a thread which is not waiting itself. */
static inline void let_others_run(void) {
    if (!interleave_as(true)) {
        sched_yield();
    }
}

/* Sleeping, and waking a thread that sleeps. Neither changes errno or can be cancelled.
 *
 * A bell is named by any address, which is never followed. So it may be rung after what it stands for has
 * been freed. Two addresses may share a bell, and then a sleeper wakes for nothing. */

typedef struct {
    uint32_t count;
} bell_rings;

/* A sleeper reads this first, then looks for work, and then waits. So no ring in between is lost. */
bell_rings bell_listen(const void *name);
/* With a negative timeout it waits for ever. */
void bell_wait(const void *name, bell_rings heard, int timeout_ms);
void bell_ring(const void *name);

/* Sleeps for less than a second, which gives the core to a thread that the caller is waiting for. */
void doze(nanoseconds length);

/* How a rare writer and many frequent readers get a full fence between them. The handshake of a shared heap
 * needs it. */

typedef enum {
    /* The writer has the kernel run a fence on every thread of the process, and readers pay nothing. */
    FENCE_BY_KERNEL,
    /* Each side runs its own. This is for a kernel that refuses membarrier, and for ThreadSanitizer, which
     * does not know it. */
    FENCE_BY_READERS,
    /* The program is built with ThreadSanitizer and the library is not. It would see none of the library's
     * atomics, and report races that are none. So readers take the lock, which it does see. */
    FENCE_BY_LOCK
} fence_kind;

/* Any thread may repeat this, and the child of a fork has to. It does not change errno. */
fence_kind fence_choose(void);
/* The writer's side. False if the kernel has refused, as under a filter that came after fence_choose. */
bool fence_all_threads(fence_kind kind);
/* Stands in for fence_all_threads once, and takes milliseconds. Readers have to run their own fences from
 * then on. */
void fence_by_waiting(void);

/* A mutex whose holder can see that others want it, and so cut its work short. They spin for that long before
 * they sleep. */

/* All zeros is a free lock, as PTHREAD_MUTEX_INITIALIZER is on Linux. */
typedef struct {
    pthread_mutex_t mutex;
    /* The fields beside the mutex are only hints and statistics, so they are relaxed. The mutex orders all
     * else. */
    atomic_bool is_held;
    atomic_uint waiters;
    _Atomic uint64_t times_taken;
    nanoseconds waited; /* by all that have had it; its holder may read this */
} lock_state;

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
