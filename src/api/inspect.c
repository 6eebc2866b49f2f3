#include "api/heap.h"
#include "collect/statistics.h"
#include "graph/notes.h"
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
        note_set_label(&gc->world, found, (label){.name = name});
    }
    return object;
}

size_t gc_verify(void) {
    collector *const gc = current_collector("gc_verify");
    return gc ? observe_now(gc) : 0;
}
