#include "call_meter.h"

#include "support/require.h"
#include "support/slices.h"

gc_statistics last;

/* Objects and memory are checked too, so that work which the library forgot to count still shows. */
void check_the_last_call(void) {
    const gc_statistics now = gc_stats();
    const uint64_t most = 2 * slice_of_work();
    assert_at_most(work_of(&now), work_of(&last) + most);
    assert_at_most(last.objects, now.objects + most);
    assert_at_most(last.committed_bytes, now.committed_bytes + most * RELEASED_BYTES_PER_UNIT);
    last = now;
}

void skip_the_last_calls(void) {
    last = gc_stats();
}

void on_a_fresh_heap(const char *options) {
    gc_exit();
    assert_equal(gc_init_with(options), GC_OK);
    skip_the_last_calls();
}

void *allocate(size_t size, void *parent) {
    void *object = gc_malloc(size, parent, NULL);
    require(object != NULL);
    check_the_last_call();
    return object;
}

void step_to_idle(void) {
    for (bool more = true; more;) {
        more = gc_step(0);
        check_the_last_call();
    }
}

void major_by_allocation(void) {
    step_to_idle();
    const uint64_t majors = last.majors;
    gc_request_major();
    while (last.majors == majors) {
        gc_enter();
        allocate(1000, NULL);
        gc_leave();
        check_the_last_call();
    }
}

void major_by_steps(void) {
    gc_request_major();
    step_to_idle();
}
