#include "schedule/step.h"

#include "schedule/epochs.h"
#include "schedule/state.h"
#include "schedule/steps.h"
#include "schedule/tasks.h"

/* With background=on, a program that has nothing else to wait for looks for finalizers this often while the
 * library's thread is at work. */
enum { FINALIZER_POLL_MS = 10 };

static void take_step(gc_heap *heap, step_kind kind) {
    scheduler_state *const scheduler = heap->scheduler;
    if (kind == STEP_FINALIZE) {
        /* Finalizers are the program's own code, and so are no pause. */
        agenda_note_step(&scheduler->agenda, kind);
        finalizers_run_some(&heap->finalizers, &heap->mutator);
    } else {
        step_take_in_own_pause(heap, kind);
    }
    if (is_shared(heap)) {
        epochs_step_aside(heap, false);
    }
}

bool step_run(gc_heap *heap, uint64_t budget_us) {
    scheduler_state *const scheduler = heap->scheduler;
    checkpoint_hand_over_only(heap);
    due_read(&scheduler->due, 0);
    step_kind next = agenda_next_step(&scheduler->agenda, IN_GC_STEP);
    /* The program may have broken off its last loop, and then this call starts another. */
    if (next == STEP_NONE) {
        agenda_note_end_of_steps(&scheduler->agenda);
        next = agenda_next_step(&scheduler->agenda, IN_GC_STEP);
    }
    if (next == STEP_NONE) {
        due_grant(&scheduler->due);
        return false;
    }
    /* The steps of a shared heap are short, and it takes many to make a slice. */
    size_t least_steps = scheduler->due.slice / scheduler->due.step;
    const nanoseconds started = clock_now();
    do {
        take_step(heap, next);
        due_read(&scheduler->due, 0);
        next = agenda_next_step(&scheduler->agenda, IN_GC_STEP);
        least_steps = excess(least_steps, 1);
    } while (next != STEP_NONE &&
             ((budget_us == 0 && least_steps > 0) || (clock_now() - started) / MICROSECOND < budget_us));
    if (next == STEP_NONE) {
        agenda_note_end_of_steps(&scheduler->agenda);
    }
    due_grant(&scheduler->due);
    statistics_publish(&scheduler->statistics, heap);
    return next != STEP_NONE;
}

int step_timeout(gc_heap *heap) {
    checkpoint_hand_over_only(heap);
    const int timeout = agenda_timeout(&heap->scheduler->agenda, IN_GC_STEP);
    const bool is_left_to_background =
        option_of(heap, GC_OPT_BACKGROUND) && !finalizers_are_due(&heap->finalizers);
    return is_left_to_background && timeout >= 0 && timeout < FINALIZER_POLL_MS ? FINALIZER_POLL_MS : timeout;
}
