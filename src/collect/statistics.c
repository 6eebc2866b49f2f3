#include "collect/statistics.h"

#include "graph/scope.h"
#include "graph/usage.h"

#include <string.h>

const nanoseconds pause_bounds[PAUSE_BUCKETS] = {10 * MICROSECOND,  25 * MICROSECOND,   50 * MICROSECOND,
                                                 100 * MICROSECOND, 250 * MICROSECOND,  500 * MICROSECOND,
                                                 MILLISECOND,       2500 * MICROSECOND, 5 * MILLISECOND,
                                                 10 * MILLISECOND,  100 * MILLISECOND,  SECOND};

static uint64_t upkeep_work(const graph *world) {
    return world->upkeep_work + world->memory.released_bytes / RELEASED_BYTES_PER_UNIT;
}

uint64_t statistics_total_work(const collector *gc) {
    const gc_statistics *const totals = &gc->totals;
    return totals->minor_work + totals->major_work + totals->early_free_work + upkeep_work(&gc->world);
}

gc_statistics statistics_of(const collector *gc) {
    const graph *const world = &gc->world;
    const heap_size size = usage_total(world);
    gc_statistics figures = gc->totals;
    figures.objects = size.objects;
    figures.bytes = size.usable_bytes;
    figures.old_objects = world->usage.old_objects;
    figures.young_objects = size.objects - world->usage.old_objects;
    figures.committed_bytes = world->memory.committed;
    figures.external_bytes = world->memory.external;
    figures.major_active = gc->major.phase != PHASE_IDLE;
    figures.pending_finalizers = gc->finalizers.waiting - gc->finalizers.waiting_for_major;
    figures.scope_entries = scope_entry_count(world);
    figures.upkeep_work = upkeep_work(world);
    return figures;
}

void statistics_add_pause(collector *gc, nanoseconds length) {
    size_t bucket = 0;
    while (bucket < PAUSE_BUCKETS && length > pause_bounds[bucket]) {
        bucket++;
    }
    gc->pause_buckets[bucket]++;
    gc->totals.pauses++;
    gc->totals.pause_total_ns += length;
    gc->totals.pause_max_ns = max_size(gc->totals.pause_max_ns, length);
}

void statistics_publish(collector *gc) {
    const gc_statistics figures = statistics_of(gc);
    uint64_t fields[STATISTICS_FIELDS];
    memcpy(fields, &figures, sizeof fields);
    for (size_t i = 0; i < STATISTICS_FIELDS; i++) {
        atomic_store_explicit(&gc->published.fields[i], fields[i], memory_order_relaxed);
    }
    for (size_t i = 0; i <= PAUSE_BUCKETS; i++) {
        atomic_store_explicit(&gc->published.pause_buckets[i], gc->pause_buckets[i], memory_order_relaxed);
    }
}

gc_statistics statistics_read_published(const published_statistics *published,
                                        uint64_t pause_buckets[PAUSE_BUCKETS + 1]) {
    uint64_t fields[STATISTICS_FIELDS];
    for (size_t i = 0; i < STATISTICS_FIELDS; i++) {
        fields[i] = atomic_load_explicit(&published->fields[i], memory_order_relaxed);
    }
    for (size_t i = 0; i <= PAUSE_BUCKETS; i++) {
        pause_buckets[i] = atomic_load_explicit(&published->pause_buckets[i], memory_order_relaxed);
    }
    gc_statistics figures;
    memcpy(&figures, fields, sizeof figures);
    return figures;
}
