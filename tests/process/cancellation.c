/* pthread_cancel never acts inside the library, and still acts at the thread's own next cancellation point.
 */
#include "cases.h"
#include "errands.h"

#include <setjmp.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static const char *options;
static bool has_returned;

static void cancel_self(void) {
    require(pthread_cancel(pthread_self()) == 0);
}

static void *be_cancelled_now(void) {
    has_returned = true;
    pthread_testcancel();
    return NULL;
}

static void require_cancelled_at_its_end(void *(*body)(void *), void *argument) {
    has_returned = false;
    const void *const result = join_thread(start_thread(body, argument));
    require(has_returned);
    require(result == PTHREAD_CANCELED);
}

static void *run_errand_while_cancelled(void *index) {
    cancel_self();
    errand_run(&errands[*(size_t *)index], options);
    return be_cancelled_now();
}

CASE(cancel_acts_in_no_call, ALL_HEAPS) {
    options = variant;
    errands_prepare();
    for (size_t i = 0; i < errand_count; i++) {
        fprintf(stderr, "%s\n", errands[i].name);
        require_cancelled_at_its_end(run_errand_while_cancelled, &i);
    }
}

CASE(cancel_stays_disabled_if_the_program_disabled_it, ALL_HEAPS) {
    int state = 0;
    errands_prepare();
    require(pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state) == 0);
    for (size_t i = 0; i < errand_count; i++) {
        errand_run(&errands[i], variant);
        require(pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state) == 0 &&
                state == PTHREAD_CANCEL_DISABLE);
    }
}

static void *start_heaps_while_cancelled(void *unused) {
    (void)unused;
    cancel_self();
    require(gc_malloc(1, NULL, NULL) == NULL); /* which is reported with no heap */
    require(gc_init_with("hard_limit=90%") == GC_OK);
    require(gc_get_option(GC_OPT_SOFT_LIMIT) > 0);
    exit_heap();
    return be_cancelled_now();
}

CASE(cancel_acts_in_no_call_without_a_heap, "soft_limit=50%", "soft_limit=50%,background=on,log=on") {
    require(setenv("GENGC_OPTIONS", variant, 1) == 0);
    require_cancelled_at_its_end(start_heaps_while_cancelled, NULL);
}

static jmp_buf way_out;
static int finalized;

static void jump_out(void *object) {
    (void)object;
    longjmp(way_out, 1);
}

static void jump_out_of_pressure(size_t excess, void *context) {
    (void)excess;
    jump_out(context);
}

static void finalize_at_a_cancellation_point(void *object) {
    (void)object;
    pthread_testcancel();
    finalized++;
}

static void arm_jump(const char *from) {
    GC_SCOPE;
    if (strcmp(from, "finalizer") == 0) {
        require(gc_malloc(16, NULL, jump_out) != NULL);
    } else if (strcmp(from, "destructor") == 0) {
        require(gc_set_destructor(gc_malloc(16, NULL, NULL), jump_out) == GC_OK);
    } else {
        require(gc_malloc(4 << 20, GC_ROOT, NULL) && gc_configure("soft_limit=1M") == GC_OK);
        gc_on_pressure(jump_out_of_pressure, NULL);
    }
}

static void *jump_while_cancelled(void *from) {
    require(gc_init_with(options) == GC_OK);
    cancel_self();
    if (setjmp(way_out) == 0) {
        arm_jump(from);
        for (;;) {
            gc_collect();
        }
    }
    gc_unwind(0);
    int state = 0;
    require(pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state) == 0 && state == PTHREAD_CANCEL_ENABLE);
    gc_on_pressure(NULL, NULL);
    require(gc_malloc(16, NULL, finalize_at_a_cancellation_point) != NULL);
    exit_heap();
    return be_cancelled_now();
}

CASE(cancel_acts_again_after_longjmp_and_gc_unwind, ALL_HEAPS) {
    options = variant;
    require_cancelled_at_its_end(jump_while_cancelled, "finalizer");
    require_cancelled_at_its_end(jump_while_cancelled, "destructor");
    require_cancelled_at_its_end(jump_while_cancelled, "pressure");
    require(finalized == 3);
}

static void *return_while_cancelled(void *result) {
    require(gc_init_with("log=on") == GC_OK);
    for (int i = 0; i < 3; i++) {
        require(gc_malloc(16, NULL, finalize_at_a_cancellation_point) != NULL);
    }
    cancel_self();
    return result;
}

CASE(cancel_does_not_act_while_an_ending_thread_frees_its_heap, "") {
    require(join_thread(start_thread(return_while_cancelled, &finalized)) == &finalized);
    require(finalized == 3);
}

static sem_t is_serving;
static atomic_bool is_cancelled;

/* After the cancellation it goes on until it has logged some more collections. */
static void *serve(void *heap) {
    gc_heap_use(heap);
    sem_post(&is_serving);
    for (int remaining = 3; remaining > 0; remaining -= is_cancelled) {
        GC_SCOPE;
        void **const cycle = gc_calloc(1, sizeof *cycle, NULL, NULL);
        gc_assign(cycle, cycle);
        gc_collect_minor();
        gc_collect();
    }
    require(gc_strdup("held until the thread ends", NULL) != NULL);
    return be_cancelled_now();
}

CASE(cancel_from_another_thread_leaves_a_logging_heap_usable, SHARED_HEAPS) {
    require(gc_init_with(variant) == GC_OK && gc_configure("log=on") == GC_OK);
    require(sem_init(&is_serving, 0, 0) == 0);
    for (int round = 0; round < 20; round++) {
        has_returned = false;
        is_cancelled = false;
        const pthread_t thread = start_thread(serve, gc_heap_current());
        await(&is_serving);
        require(pthread_cancel(thread) == 0);
        is_cancelled = true;
        require(join_thread(thread) == PTHREAD_CANCELED && has_returned);
        gc_collect();
        require(gc_stats().objects == 0 && gc_stats().threads == 1);
    }
    exit_heap();
}
