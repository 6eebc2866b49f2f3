#include "schedule/background.h"

#include "base/compiler.h"
#include "base/sync.h"

#include <signal.h>

void background_init(background_state *background, gc_heap *heap) {
    background->heap = heap;
}

/* A new thread inherits its mask, so no signal can reach it even at its start. */
static int create_thread(background_state *background, void *(*run)(void *heap)) {
    KEEP_ERRNO;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failure = pthread_create(&background->thread, NULL, run, background->heap);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure) {
        pthread_setname_np(background->thread, "gengc");
    }
    return failure;
}

static void set_wanted(background_state *background, bool is_wanted) {
    background->is_wanted = background->is_running = is_wanted;
    parcels_queue(&background->heap->parcels, is_wanted);
}

int background_start(background_state *background, void *(*run)(void *heap)) {
    assert(!background->is_running && !background->is_ending);
    const int failure =
        handles_ring_on_release(&background->heap->handles, true) ? create_thread(background, run) : ENOMEM;
    set_wanted(background, !failure);
    background->sleep_ms = 0;
    return failure;
}

void background_stop(background_state *background) {
    if (background->is_wanted) {
        background->is_ending = background->is_running;
        handles_ring_on_release(&background->heap->handles, false);
        set_wanted(background, false);
    }
}

void background_suspend(background_state *background) {
    background->is_ending = background->is_running;
    background->is_running = false;
}

void background_forget_after_fork(background_state *background) {
    background->is_running = false;
}

void background_wake_soon(background_state *background) {
    background->sleep_ms = background->sleep_ms ? -1 : 0;
}

background_errand background_take_errand(background_state *background, bool has_work, int tick_ms) {
    const bool is_asleep = background->is_running && background->sleep_ms != 0;
    const bool wakes =
        background->is_ending ||
        (is_asleep && (has_work || background->sleep_ms < 0 || background->sleep_ms > tick_ms));
    const background_errand errand = {wakes ? background->heap->handles.box : NULL, background->is_ending,
                                      background->thread};
    if (wakes) {
        background->sleep_ms = 0;
        background->is_ending = false;
    }
    return errand;
}

void background_run_errand(background_errand errand) {
    if (errand.bell) {
        bell_ring(errand.bell);
    }
    if (errand.joins) {
        NO_CANCELLATION;
        pthread_join(errand.thread, NULL);
    }
}

bool background_is_this_thread(const background_state *background) {
    return background->is_running && pthread_equal(background->thread, pthread_self());
}

void background_sleep(background_state *background, roster_state *roster, int timeout_ms) {
    const handle_state *const handles = &background->heap->handles;
    const void *const bell = handles->box;
    const bell_rings heard = bell_listen(bell);
    if (timeout_ms == 0 || atomic_load(&handles->box->posted)) {
        return;
    }
    background->sleep_ms = timeout_ms;
    roster_unlock(roster, ON_ANY_THREAD);
    bell_wait(bell, heard, timeout_ms);
    roster_lock(roster);
    if (background_is_this_thread(background)) {
        background->sleep_ms = 0;
    }
}
