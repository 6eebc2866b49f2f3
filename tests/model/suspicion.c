#include "suspicion.h"

#include "api/heap.h"
#include "collect/chores.h"
#include "collect/early_free.h"
#include "graph/link_cache.h"

bool collector_rules_out_garbage(void) {
    const collector *const gc = &current_heap->gc;
    return gc->world.cycle_suspects == 0 && gc->major.phase == PHASE_IDLE && gc_stats().young_objects == 0 &&
           link_cache_length(&gc->world) == 0 && !early_free_has_candidates(gc) && !chores_are_waiting(gc);
}
