#include "base/sync.h"

#include "base/kernel.h"

#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef GENGC_TESTING
void (*interleaving_hook)(bool is_waiting);
bool interleaved_wait_is_over;
#endif

enum { BELL_BITS = 8 };

/* All accesses are sequentially consistent: either the ringer sees the sleeper, or the sleeper the ring. */
typedef struct {
    _Atomic uint32_t rings;
    atomic_uint sleepers;
} bell;

static bell bells[1 << BELL_BITS];

static bell *bell_named(const void *name) {
    return &bells[(uintptr_t)name * 0x9e3779b97f4a7c15U >> (64 - BELL_BITS)];
}

static void futex(_Atomic uint32_t *word, int operation, uint32_t value, const struct timespec *timeout) {
    KEEP_ERRNO;
    syscall(SYS_futex, word, operation, value, timeout, NULL, 0);
}

bell_rings bell_listen(const void *name) {
    return (bell_rings){atomic_load(&bell_named(name)->rings)};
}

void bell_wait(const void *name, bell_rings heard, int timeout_ms) {
    bell *const awaited = bell_named(name);
    const struct timespec timeout = {timeout_ms / 1000, (long)(timeout_ms % 1000) * (long)MILLISECOND};
    atomic_fetch_add(&awaited->sleepers, 1);
    futex(&awaited->rings, KERNEL_FUTEX_WAIT, heard.count, timeout_ms < 0 ? NULL : &timeout);
    atomic_fetch_sub(&awaited->sleepers, 1);
}

void bell_ring(const void *name) {
    bell *const rung = bell_named(name);
    atomic_fetch_add(&rung->rings, 1);
    if (atomic_load(&rung->sleepers) > 0) {
        futex(&rung->rings, KERNEL_FUTEX_WAKE, INT_MAX, NULL);
    }
}

void doze(nanoseconds length) {
    _Atomic uint32_t never_woken = 0;
    if (!interleave_as(true)) {
        futex(&never_woken, KERNEL_FUTEX_WAIT, 0, &(struct timespec){.tv_nsec = (long)length});
    }
}

/* A processor shows a store to the others within microseconds, and at the latest on an interrupt. */
static const nanoseconds stores_drained = 20 * MILLISECOND;

static bool membarrier(int command) {
    KEEP_ERRNO;
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

fence_kind fence_choose(void) {
    if (UNDER_THREAD_SANITIZER) {
        return FENCE_BY_READERS;
    }
    if (tsan_acquire) {
        return FENCE_BY_LOCK;
    }
    return membarrier(KERNEL_MEMBARRIER_REGISTER_PRIVATE_EXPEDITED) ? FENCE_BY_KERNEL : FENCE_BY_READERS;
}

bool fence_all_threads(fence_kind kind) {
    return kind != FENCE_BY_KERNEL || membarrier(KERNEL_MEMBARRIER_PRIVATE_EXPEDITED);
}

void fence_by_waiting(void) {
    for (const nanoseconds began = clock_now(); clock_now() - began < stores_drained;) {
        doze(MILLISECOND);
    }
}

/* Twice the longest step of a holder that is running. One that takes longer has lost its core. */
static const nanoseconds spin_max = 100 * MICROSECOND;

static bool try_to_take(lock_state *lock) {
    return !atomic_load_explicit(&lock->is_held, memory_order_relaxed) &&
           pthread_mutex_trylock(&lock->mutex) == 0;
}

static NEVER_INLINE void wait_for(lock_state *lock) {
    atomic_fetch_add_explicit(&lock->waiters, 1, memory_order_relaxed);
    const nanoseconds began = clock_now();
    while (!try_to_take(lock)) {
        if (!interleave_as(true) && clock_now() - began > spin_max) {
            pthread_mutex_lock(&lock->mutex);
            break;
        }
    }
    atomic_fetch_sub_explicit(&lock->waiters, 1, memory_order_relaxed);
    lock->waited += clock_now() - began;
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
