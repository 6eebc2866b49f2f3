/* Calls that change options. soft_limit and idle are left out: they follow the clock, so a seed would not
 * replay. */
#include "calls.h"
#include "memory/system.h"

#include <inttypes.h>

enum { VALUES = 6, HEADROOM_BITS = 20, FAILURE_DISTANCE_BITS = 5 };

typedef struct {
    gc_option option;
    int64_t values[VALUES];
} setting;

static const setting settings[] = {
    {GC_OPT_STEPSIZE, {0, 0, 4, 8, 13, 60}},
    {GC_OPT_MODE,
     {GC_GENERATIONAL, GC_GENERATIONAL, GC_GENERATIONAL, GC_GENERATIONAL, GC_INCREMENTAL, GC_INCREMENTAL}},
    {GC_OPT_AUTO, {1, 1, 1, 1, 0, 0}},
    {GC_OPT_MINOR_PERCENT, {0, 0, 1, 20, 100, 200}},
    {GC_OPT_MINOR_BYTES, {1, 100, 500, 2000, 10000, 100000}},
    {GC_OPT_MAJOR_PERCENT, {0, 1, 10, 50, 300, 1000}},
    {GC_OPT_MAJOR_BYTES, {1, 200, 1000, 5000, 50000, 1000000}},
    {GC_OPT_TENURE, {1, 2, 2, 3, 5, 7}},
    {GC_OPT_EARLY_FREE, {1, 1, 1, 0, 0, 0}},
    {GC_OPT_MAX_PAUSE_US, {50, 50, 100, 1000, 10000, 1000000}},
    {GC_OPT_CYCLE_PERCENT, {0, 100, 101, 120, 200, 1000}},
    {GC_OPT_STEPMUL, {1, 1, 10, 100, 400, 1000}},
    {GC_OPT_AUTO_FINALIZERS, {1, 1, 1, 1, 0, 0}},
    {GC_OPT_LABELS, {0, 0, 0, 0, 1, 1}},
    {GC_OPT_SAMPLE, {0, 0, 0, 0, 1, 1}}, /* at any other interval the samples are random */
    {GC_OPT_VERIFY, {0, 0, 0, 0, 0, 1}},
    {GC_OPT_STRESS, {0, 0, 0, 0, 0, 1}},
};

static void set_option(const model *m, gc_option option, int64_t value) {
    model_trace(m, "option %d = %" PRId64, (int)option, value);
    REQUIRE(m, gc_set_option(option, value) == GC_OK, "option %d was refused", (int)option);
    REQUIRE(m, gc_get_option(option) == value, "option %d reads back wrong", (int)option);
}

void choose_first_options(model *m) {
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (choose_one_in(&m->source, 2)) {
            set_option(m, settings[i].option, CHOOSE_FROM(&m->source, settings[i].values));
        }
    }
    m->favours.changing_options = choose_below(&m->source, (size_t)1 << COUNT_OF(settings));
    /* The smallest slices keep a major in each of its phases across many calls. */
    if (!choose_one_in(&m->source, 3)) {
        set_option(m, GC_OPT_STEPSIZE, 0);
        m->favours.changing_options &= ~(size_t)1;
    }
}

void call_set_option(model *m) {
    const size_t index = choose_below(&m->source, COUNT_OF(settings));
    const setting *const chosen = &settings[index];
    /* The call that runs a finalizer is judged by the finalizer mode in which it began. */
    const bool fixed = chosen->option == GC_OPT_AUTO_FINALIZERS && m->finalizing != NULL;
    if ((m->favours.changing_options >> index & 1U) != 0 && !fixed) {
        set_option(m, chosen->option, CHOOSE_FROM(&m->source, chosen->values));
    }
}

void call_limit_memory(model *m) {
    const size_t way = choose_below(&m->source, 8);
    const uint64_t nth = 1 + choose_magnitude(&m->source, FAILURE_DISTANCE_BITS);
    if (way < 2) {
        model_trace(m, "memory is back");
        system_fail_nth(0, false);
        set_option(m, GC_OPT_HARD_LIMIT, 0);
    } else if (way == 2) {
        const gc_statistics now = gc_stats();
        const size_t headroom = choose_magnitude(&m->source, HEADROOM_BITS);
        set_option(m, GC_OPT_HARD_LIMIT, (int64_t)(now.committed_bytes + now.external_bytes + headroom));
    } else {
        model_trace(m, "allocation %" PRIu64 " fails%s", nth, way < 5 ? ", and all after it" : "");
        system_fail_nth(nth, way < 5);
    }
}
