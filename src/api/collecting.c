/* Collections, ages and finalizers. */
#include "api/heap.h"
#include "collect/explicit.h"
#include "collect/finalizer.h"
#include "collect/step.h"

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

static const node *inspected(const char *call, const void *object) {
    collector *const gc = current_collector(call);
    return gc ? object_argument(gc, call, "object", object) : NULL;
}

unsigned gc_age(const void *object) {
    const node *const found = inspected("gc_age", object);
    if (!found) {
        return 0;
    }
    const unsigned tenure = (unsigned)option_of(&current_heap->gc, GC_OPT_TENURE);
    return node_is_old(found) || node_age(found) > tenure ? tenure : node_age(found);
}

int gc_is_old(const void *object) {
    const node *const found = inspected("gc_is_old", object);
    return found && node_is_old(found);
}

gc_error gc_set_finalizer(void *object, gc_finalizer finalizer) {
    collector *const gc = current_collector("gc_set_finalizer");
    if (!gc) {
        return GC_ERR_NO_HEAP;
    }
    node *const found = object_argument(gc, "gc_set_finalizer", "object", object);
    if (!found) {
        return GC_ERR_POINTER;
    }
    return finalizer_set(gc, found, finalizer) ? GC_OK
                                               : report_no_memory(gc, "gc_set_finalizer", "a finalizer");
}

size_t gc_run_finalizers(size_t max) {
    collector *const gc = current_collector("gc_run_finalizers");
    return gc ? finalizers_run(gc, max ? max : SIZE_MAX) : 0;
}
