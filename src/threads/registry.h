/* The thread registry of a shared heap: its lock, the program's threads, and the thread of background=on. All
 * here needs the lock, unless it says otherwise.
 *
 * A thread is active or parked. A parked one has no young node, no free cell and no hold that the graph does
 * not know of, so epochs pass it by. An active one lags while it has yet to make its checkpoint for the
 * closed epoch. */
#ifndef GENGC_THREADS_REGISTRY_H
#define GENGC_THREADS_REGISTRY_H

#include "base/report.h"
#include "threads/thread.h"

#include <pthread.h>

/* While any thread is active, the library's closes an epoch this often, and so finds those that have stopped
 * making calls. */
enum { BACKGROUND_TICK_MS = 50 };

typedef struct {
    bool is_wanted;
    bool is_running;   /* which it is not after a fork, or while it is suspended */
    bool is_ending;    /* it has been told to, and nobody has joined it yet */
    bool needs_waking; /* at the end of the call that has the lock */
    int sleep_ms;      /* 0 while it is awake, and -1 for ever */
    pthread_t thread;
} background_thread;

typedef struct {
    _Alignas(CACHE_LINE_SIZE) lock_state lock;
    _Alignas(CACHE_LINE_SIZE) list left_callbacks; /* that wait for a thread of the program's */
    fence_kind fence;
    list active; /* those that lag come first */
    list parked;
    size_t count;
    size_t active_count;
    size_t lagging;
    bool lagging_are_told_to_stop;
    background_thread background;
    uint64_t numbers_in_use[THREADS_MAX / 64 + 1];
} registry_state;

/* For a heap that becomes shared. It takes the lock. */
void registry_open(registry_state *registry);
/* For the child of a fork, which has the lock but no other thread. */
void registry_note_fork(registry_state *registry);

/* Callbacks are queued while the lock is held, and giving it up runs them. With ON_ANY_THREAD those that are
 * ON_PROGRAMS_THREAD are left for later. */
void registry_lock(registry_state *registry);
void registry_unlock(registry_state *registry, callback_thread runs);
/* For the end of a call of the program's. It also wakes or joins the library's thread, if that is due. */
void registry_unlock_after_call(registry_state *registry, const gc_heap *heap, bool is_active);

/* `thread` is all zeros, and starts out parked. The registry has fewer than THREADS_MAX. */
void registry_add(registry_state *registry, gc_heap *heap, thread_state *thread);
void registry_remove(registry_state *registry, thread_state *parked);
/* Moves a thread that has made its checkpoint to the open epoch, which also makes a parked one active. */
void registry_note_checkpoint(registry_state *registry, thread_state *thread);
/* The thread has just made a checkpoint. */
void registry_park(registry_state *registry, thread_state *thread);
void registry_note_closed_epoch(registry_state *registry);
/* The active thread that has a young node with this state. */
thread_state *registry_owner_of(const registry_state *registry, uint32_t young_state);

/* Asks up to `most` active threads, from `first` on, to stop when their call ends. Each then takes the lock
 * in its next call. */
void registry_request_stop(registry_state *registry, thread_state *first, size_t most);
void registry_request_stop_of_lagging(registry_state *registry);
void registry_request_stop_of_all(registry_state *registry);
/* Also waits until no thread is busy. */
void registry_stop_all(registry_state *registry);

/* Returns 0, or why the library's thread could not be started. */
int background_start(registry_state *registry, gc_heap *heap, void *(*run)(void *heap));
/* Has the end of the call join it. If it is still wanted, the next call with the lock starts it again. */
void background_stop(registry_state *registry, gc_heap *heap, bool is_still_wanted);
/* Has the end of the call wake it. */
void background_wake(registry_state *registry);
bool background_is_this_thread(const registry_state *registry);
/* For the library's thread. It gives up the lock meanwhile. */
void background_sleep(registry_state *registry, const gc_heap *heap, int timeout_ms);

static inline thread_state *thread_at(list_link *link) {
    return link ? CONTAINER_OF(link, thread_state, in_registry) : NULL;
}

static inline bool thread_lags(const thread_state *thread) {
    return !thread_is_parked(thread) && thread->epoch != thread->mutator.graph->epochs.open;
}

#endif
