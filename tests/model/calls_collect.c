/* Calls that collect, or look at the heap. */
#include "calls.h"
#include "checks.h"
#include "pick.h"
#include "reach.h"

enum { SLICES_MAX = 10 * 1000 * 1000 };

static void collect_with(model *m, void (*collect)(void)) {
    const finalizer_window previous = window_open(m, AUTOMATIC_FINALIZERS);
    collect();
    window_close(m, previous);
    if (m->finalizing == NULL && gc_get_option(GC_OPT_AUTO_FINALIZERS) == 1) {
        check_none_due(m);
    }
}

void call_collect(model *m) {
    expect_full_collection(m);
    collect_with(m, gc_collect);
}

void call_collect_minor(model *m) {
    expect_minor_collection(m);
    collect_with(m, gc_collect_minor);
}

void call_request_major(model *m) {
    gc_request_major();
    REQUIRE(m, gc_timeout() == 0, "no work is due");
}

static bool step(model *m) {
    const finalizer_window previous = window_open(m, AUTOMATIC_FINALIZERS);
    const bool more = gc_step(0);
    window_close(m, previous);
    return more;
}

void call_step(model *m) {
    model_trace(m, "slice");
    step(m);
}

/* A major that starts now takes all that is dead now, unless a finalizer's weak read brings some back. */
void call_step_to_end(model *m) {
    const gc_statistics before = gc_stats();
    const size_t finalizers_run = m->finalizers_run;
    const bool requested = choose_one_in(&m->source, 2);
    if (requested) {
        reach_doom(m, false);
        gc_request_major();
    }
    for (size_t slices = 0; step(m); slices++) {
        REQUIRE(m, slices < SLICES_MAX, "gc_step never ends");
    }
    if (requested) {
        REQUIRE(m, gc_stats().majors > before.majors, "the major did not end");
        if (m->finalizers_run == finalizers_run) {
            check_doomed_are_gone(m);
        }
    }
}

void call_trim(model *m) {
    const uint64_t committed = gc_stats().committed_bytes;
    const size_t returned = gc_trim();
    REQUIRE(m, returned <= committed, "%zu bytes went back, more than the heap had", returned);
}

/* An object whose finalizer is left waiting counts as living, and is frozen with the rest. */
void call_freeze(model *m) {
    expect_full_collection(m);
    collect_with(m, gc_freeze);
    for (size_t i = 0; i < m->present.count; i++) {
        object *const each = m->present.items[i];
        each->frozen = each->state == REACHABLE || each->state == RETAINED;
    }
}

/* Inspection must change nothing, in any phase. The checks that follow each call see to that. */
void call_inspect(model *m) {
    const object *const subject = pick_object(m);
    FILE *const sink = fopen("/dev/null", "w");
    REQUIRE(m, sink != NULL, "cannot open /dev/null");
    const size_t which = choose_below(&m->source, subject != NULL ? 5 : 3);
    if (which == 0) {
        check_status(m, gc_census(sink));
    } else if (which == 1) {
        check_status(m,
                     gc_snapshot(sink, choose_one_in(&m->source, 2) ? GC_SNAPSHOT_DOT : GC_SNAPSHOT_CHROME));
    } else if (which == 2) {
        check_status(m, gc_write_metrics(sink));
    } else if (which == 3) {
        check_status(m, gc_why(address_of(subject), sink));
    } else {
        REQUIRE(m, gc_label(address_of(subject), "named") == address_of(subject),
                "another pointer came back");
    }
    (void)fclose(sink);
}
