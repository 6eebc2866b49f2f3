#include "schedule/background_work.h"

#include "schedule/epochs.h"
#include "schedule/state.h"
#include "schedule/steps.h"

#include <string.h>

static void *work(void *argument) {
    gc_heap *const heap = argument;
    scheduler_state *const scheduler = heap->scheduler;
    roster_lock(&scheduler->roster);
    while (background_is_this_thread(&scheduler->background)) {
        due_read(&scheduler->due, 0);
        const step_kind next = agenda_next_step(&scheduler->agenda, IN_BACKGROUND);
        if (next == STEP_NONE) {
            statistics_publish(&scheduler->statistics, heap);
            background_sleep(&scheduler->background, &scheduler->roster,
                             agenda_timeout(&scheduler->agenda, IN_BACKGROUND));
        } else {
            step_take_in_own_pause(heap, next);
            if (next != STEP_END_PERIOD) {
                agenda_note_progress(&scheduler->agenda);
            }
        }
        if (callbacks_are_queued()) {
            roster_unlock(&scheduler->roster, ON_ANY_THREAD);
            roster_lock(&scheduler->roster);
        }
        epochs_step_aside(heap, false);
    }
    roster_unlock(&scheduler->roster, ON_ANY_THREAD);
    return NULL;
}

gc_error background_follow_option(gc_heap *heap) {
    background_state *const background = &heap->scheduler->background;
    if (!option_of(heap, GC_OPT_BACKGROUND)) {
        background_stop(background);
        return GC_OK;
    }
    const int failure = background->is_running ? 0 : background_start(background, work);
    if (!failure) {
        return GC_OK;
    }
    heap_turn_off(heap, GC_OPT_BACKGROUND);
    return report(&heap->graph.errors, GC_ERR_NO_MEMORY, "background=on",
                  "the thread cannot be started, so the option is off: %s", strerror(failure));
}
