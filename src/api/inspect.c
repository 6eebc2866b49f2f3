#include "api/allocate.h"
#include "api/heap.h"
#include "collect/statistics.h"
#include "inspect/observe.h"

#include <string.h>

void gc_stats_sized(gc_statistics *out, size_t size) {
    const collector *const gc = current_collector("gc_stats");
    memset(out, 0, size);
    if (gc) {
        const gc_statistics figures = statistics_of(gc);
        memcpy(out, &figures, min_size(size, sizeof figures));
    }
}

void *gc_label(void *object, const char *name) {
    collector *const gc = object ? current_collector("gc_label") : NULL;
    node *const found = gc ? object_argument(gc, "gc_label", "object", object) : NULL;
    if (found && name && gc->labels) {
        object_set_label(gc, found, (label){.name = name});
        scheduler_after_call(gc);
    }
    return object;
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

size_t gc_verify(void) {
    collector *const gc = current_collector("gc_verify");
    return gc ? observe_now(gc) : 0;
}
