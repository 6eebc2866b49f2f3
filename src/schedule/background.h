/* The thread of background=on: starting it, letting it sleep, waking it and ending it. background_work.h has
 * what it does. All of this needs the lock, but for running an errand. */
#ifndef GENGC_SCHEDULE_BACKGROUND_H
#define GENGC_SCHEDULE_BACKGROUND_H

#include "collect/heap.h"
#include "schedule/roster.h"

typedef struct {
    gc_heap *heap;
    bool is_wanted;
    bool is_running; /* which it is not after a fork, or while it is suspended */
    bool is_ending;  /* it has been told to, and nobody has joined it yet */
    int sleep_ms;    /* 0 while it is awake, and -1 for ever */
    pthread_t thread;
} background_state;

/* What is left to do once the lock has been given up. */
typedef struct {
    const void *bell; /* NULL unless it is to be woken */
    bool joins;
    pthread_t thread;
} background_errand;

/* `background` is all zeros. */
void background_init(background_state *background, gc_heap *heap);
/* Returns 0, or why it could not be started. */
int background_start(background_state *background, void *(*run)(void *heap));
void background_stop(background_state *background);
/* After either of these, the next visit of a member starts it again. */
void background_suspend(background_state *background);
void background_forget_after_fork(background_state *background);

/* Has the end of the call wake it. */
void background_wake_soon(background_state *background);
/* For the end of a call. It wakes the thread if `has_work`, or if that would sleep longer than a tick. */
background_errand background_take_errand(background_state *background, bool has_work, int tick_ms);
void background_run_errand(background_errand errand);

/* These two are for the thread itself. The second gives up the lock meanwhile. */
bool background_is_this_thread(const background_state *background);
void background_sleep(background_state *background, roster_state *roster, int timeout_ms);

#endif
