#include "threads/registry.h"

#include <signal.h>

void registry_open(registry_state *registry) {

    registry->fence = fence_choose();
    registry_lock(registry);
}

void registry_note_fork(registry_state *registry) {
    lock_forget_waiters(&registry->lock);
    registry->fence = fence_choose();
    registry->background.is_running = false;
}

void registry_lock(registry_state *registry) {
    callbacks_hold();
    lock_take(&registry->lock);
}

void registry_unlock(registry_state *registry, callback_thread runs) {
    (runs == ON_PROGRAMS_THREAD ? callbacks_adopt : callbacks_leave)(&registry->left_callbacks);
    lock_give(&registry->lock);
    callbacks_release();
}

/* The library's thread has to look in on an active thread each tick. A handler may take long, so it is woken
 * before any callback runs. */
void registry_unlock_after_call(registry_state *registry, const gc_heap *heap, bool is_active) {
    const background_thread before = registry->background;
    const bool oversleeps =
        before.needs_waking || before.sleep_ms < 0 || (is_active && before.sleep_ms > BACKGROUND_TICK_MS);
    const void *const bell = before.is_ending || (before.is_running && oversleeps) ? heap->handles.box : NULL;
    if (bell) {
        registry->background.sleep_ms = 0;
        registry->background.is_ending = registry->background.needs_waking = false;
    }
    callbacks_hold();
    registry_unlock(registry, ON_PROGRAMS_THREAD);
    if (bell) {
        bell_ring(bell);
    }
    if (before.is_ending) {
        NO_CANCELLATION;
        pthread_join(before.thread, NULL);
    }
    callbacks_release();
}

/* ---- The program's threads. */

/* Bit n stands for the number n + 1. */
static void flip_number(registry_state *registry, thread_number number) {
    registry->numbers_in_use[(number - 1) / 64] ^= (uint64_t)1 << (number - 1) % 64;
}

void registry_add(registry_state *registry, gc_heap *heap, thread_state *thread) {
    assert(registry->count < THREADS_MAX);
    size_t word = 0;
    while (registry->numbers_in_use[word] == UINT64_MAX) {
        word++;
    }
    const thread_number number = (thread_number)(word * 64 + lowest_bit(~registry->numbers_in_use[word]) + 1);
    flip_number(registry, number);
    thread_init(thread, heap, number);
    list_push_back(&registry->parked, &thread->in_registry);
    registry->count++;
}

void registry_remove(registry_state *registry, thread_state *parked) {
    assert(thread_is_parked(parked));
    flip_number(registry, thread_number_in(parked->mutator.young_state));
    list_remove(&registry->parked, &parked->in_registry);
    registry->count--;
    thread_end(parked);
}

void registry_note_checkpoint(registry_state *registry, thread_state *thread) {
    if (thread_is_parked(thread)) {
        list_remove(&registry->parked, &thread->in_registry);
        list_push_back(&registry->active, &thread->in_registry);
        registry->active_count++;

    } else if (thread_lags(thread)) {
        list_remove(&registry->active, &thread->in_registry);
        list_push_back(&registry->active, &thread->in_registry);
        registry->lagging--;
    }
    thread_enter_epoch(thread, thread->mutator.graph->epochs.open);
}

void registry_park(registry_state *registry, thread_state *thread) {
    assert(thread->epoch == thread->mutator.graph->epochs.open);
    thread_park(thread);
    list_remove(&registry->active, &thread->in_registry);
    list_push_back(&registry->parked, &thread->in_registry);
    registry->active_count--;
}

void registry_note_closed_epoch(registry_state *registry) {
    assert(registry->lagging == 0);
    registry->lagging = registry->active_count;
    registry->lagging_are_told_to_stop = false;
}

thread_state *registry_owner_of(const registry_state *registry, uint32_t young_state) {
    thread_state *next = thread_at(registry->active.first);
    while (next && thread_number_in(next->mutator.young_state) != thread_number_in(young_state)) {
        next = thread_at(next->in_registry.next);
    }
    return next;
}

/* One fence serves them all, and the holder needs none to see what it has written itself. If the kernel has
 * begun to refuse the fence, every thread has to be stopped, since each would go on without one of its own.
 */
void registry_request_stop(registry_state *registry, thread_state *first, size_t most) {
    bool needs_fence = false;
    for (thread_state *next = first; next && most > 0; next = thread_at(next->in_registry.next), most--) {
        needs_fence |=
            !handshake_stop_is_requested(&next->handshake) && next != thread_of_call(next->mutator.heap);
        handshake_request_stop(&next->handshake);
    }
    if (needs_fence && !fence_all_threads(registry->fence)) {
        for (list_link *link = registry->active.first; link; link = link->next) {
            handshake_request_stop(&thread_at(link)->handshake);
        }
        fence_by_waiting();
        registry->fence = FENCE_BY_READERS;
    }
}

void registry_request_stop_of_lagging(registry_state *registry) {
    if (!registry->lagging_are_told_to_stop) {
        registry_request_stop(registry, thread_at(registry->active.first), registry->lagging);
        registry->lagging_are_told_to_stop = true;
    }
}

void registry_request_stop_of_all(registry_state *registry) {
    registry_request_stop(registry, thread_at(registry->active.first), SIZE_MAX);
}

void registry_stop_all(registry_state *registry) {
    registry_request_stop_of_all(registry);
    for (list_link *link = registry->active.first; link; link = link->next) {
        handshake_wait_until_stopped(&thread_at(link)->handshake);
    }
}

/* ---- The library's thread. It sleeps on the bell that the box of handles names, so that gc_release can wake
 * it without the lock. */

/* A new thread inherits its mask, so no signal can reach it even at its start. */
static int create_thread(pthread_t *thread, void *(*run)(void *heap), gc_heap *heap) {
    KEEP_ERRNO;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failure = pthread_create(thread, NULL, run, heap);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure) {
        pthread_setname_np(*thread, "gengc");
    }
    return failure;
}

int background_start(registry_state *registry, gc_heap *heap, void *(*run)(void *heap)) {
    assert(!registry->background.is_running && !registry->background.is_ending);
    const int failure = handles_ring_on_release(&heap->handles, true)
                            ? create_thread(&registry->background.thread, run, heap)
                            : ENOMEM;
    registry->background.is_wanted = registry->background.is_running = !failure;
    registry->background.sleep_ms = 0;
    return failure;
}

void background_stop(registry_state *registry, gc_heap *heap, bool is_still_wanted) {
    if (registry->background.is_wanted) {
        registry->background.is_ending = registry->background.is_running;
        registry->background.is_running = false;
        registry->background.is_wanted = is_still_wanted;
        handles_ring_on_release(&heap->handles, false);
    }
}

void background_wake(registry_state *registry) {
    registry->background.needs_waking = registry->background.sleep_ms != 0;
}

bool background_is_this_thread(const registry_state *registry) {
    return registry->background.is_running && pthread_equal(registry->background.thread, pthread_self());
}

void background_sleep(registry_state *registry, const gc_heap *heap, int timeout_ms) {
    const handle_box *const bell = heap->handles.box;
    const bell_rings heard = bell_listen(bell);
    if (timeout_ms == 0 || atomic_load(&bell->posted)) {
        return;
    }
    registry->background.sleep_ms = timeout_ms;
    registry_unlock(registry, ON_ANY_THREAD);
    bell_wait(bell, heard, timeout_ms);
    registry_lock(registry);
    if (background_is_this_thread(registry)) {
        registry->background.sleep_ms = 0;
    }
}
