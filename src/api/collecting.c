#include "api/heap.h"
#include "schedule/explicit.h"
#include "schedule/step.h"

static void with_collector(const char *call, void (*action)(collector *)) {
    collector *const gc = current_collector(call);
    if (gc) {
        action(gc);
    }
}

void gc_collect(void) {
    with_collector("gc_collect", collector_collect);
}

void gc_collect_minor(void) {
    with_collector("gc_collect_minor", collector_collect_minor);
}

void gc_request_major(void) {
    with_collector("gc_request_major", collector_request_major);
}

void gc_freeze(void) {
    with_collector("gc_freeze", collector_freeze);
}

int gc_step(uint64_t budget_us) {
    collector *const gc = current_collector("gc_step");
    return gc && step_run(gc, budget_us);
}

int gc_timeout(void) {
    const collector *const gc = current_collector("gc_timeout");
    return gc ? step_timeout(gc) : -1;
}

size_t gc_trim(void) {
    collector *const gc = current_collector("gc_trim");
    return gc ? collector_trim(gc) : 0;
}
