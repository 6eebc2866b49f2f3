#include "schedule/retention.h"

#include "schedule/policy.h"

enum {
    /* Each supply is emptied in turn, one for every this many minors, so that it costs next to nothing. */
    MINORS_PER_TURN = 16,
    /* Early freeing may put two nurseries' worth of cells into a supply. They are cached, and so the best to
     * use next. */
    NURSERIES_KEPT = 3
};

/* Long enough to span the phases of a program, so that memory which each round needs is not released in
 * between. */
static const size_t epoch_bytes = 32 * MIB;
/* What a heap keeps in any case, so that the next few minors need no system call. */
static const size_t spare_floor = 2 * MIB;
/* What it keeps near the soft limit. */
static const size_t spare_when_pressed = 4 * (size_t)BLOCK_SIZE;

void retention_init(retention_state *retention, gc_heap *heap) {
    retention->heap = heap;
}

static pages_state *pages_of(const retention_state *retention) {
    return &retention->heap->graph.space.pages;
}

static void trim_supply(gc_heap *heap, size_class class_index, size_t kept, work_units budget) {
    meter_record(&heap->graph.meter, WORK_UPKEEP,
                 nursery_trim(&heap->mutator.nursery, class_index, kept, budget));
}

/* Each supply keeps as many cells as it has ever needed at once. If the mix of sizes shifts, those add up to
 * many nurseries, and then the largest supply gives half of its cells back. */
void retention_trim_supplies(retention_state *retention, size_t nursery_bytes, work_units budget) {
    gc_heap *const heap = retention->heap;
    const cell_supply *const supplies = heap->mutator.nursery.supplies;
    size_t total = 0;
    size_t most = 0;
    size_class largest = 0;
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        const size_t bytes = supply_free_cells(&supplies[class_index]) * class_size[class_index];
        total += bytes;
        largest = bytes > most ? class_index : largest;
        most = max_size(most, bytes);
    }
    if (total / NURSERIES_KEPT > nursery_bytes) {
        trim_supply(heap, largest, supply_free_cells(&supplies[largest]) / 2, budget);
    } else if (++retention->minors % MINORS_PER_TURN == 0) {
        trim_supply(heap, (size_class)(1 + retention->minors / MINORS_PER_TURN % (CLASS_COUNT - 1)), 0,
                    budget);
    }
    /* An eighth of the heap lets sizes that come and go reuse their memory, and adds little to the peak. */
    pages_keep_while_growing(pages_of(retention), spare_floor + pages_in_use(pages_of(retention)) / 8);
}

/* Memory goes back in whole pages, which may come to a little more than was asked for, so the budget is cut
 * by that. A pause that has a whole slice for it always releases something, or a short max_pause would never
 * release at all. */
static size_t release(retention_state *retention, size_t wanted, work_units budget) {
    const size_t affordable = excess(budget * RELEASED_BYTES_PER_UNIT, 2 * SYSTEM_PAGE_ALIGNMENT);
    const size_t least = budget >= policy_slice(&retention->heap->options) ? 1 : 0;
    return pages_release(pages_of(retention), min_size(wanted, max_size(affordable, least)));
}

void retention_release_unused(retention_state *retention, uint64_t allocated, work_units budget) {
    const pages_state *const pages = pages_of(retention);
    const size_t spare = pages_spare(pages);
    retention->least_spare = min_size(retention->least_spare, spare);
    if (allocated - retention->allocated_at_epoch >= epoch_bytes) {
        retention->allocated_at_epoch = allocated;
        retention->unused_spare = excess(retention->least_spare, spare_floor / 2);
        retention->least_spare = spare;
    }
    /* A major frees up to half of the heap at once, and the program will fill that again before the next. */
    const bool is_pressed = policy_is_near_soft_limit(&retention->heap->options, pages_limited(pages));
    const size_t kept = is_pressed ? spare_when_pressed : max_size(epoch_bytes, pages_in_use(pages) / 2);
    const size_t surplus = max_size(min_size(retention->unused_spare, spare), excess(spare, kept));
    if (surplus > 0) {
        retention->unused_spare = excess(retention->unused_spare, release(retention, surplus, budget));
    }
}

void retention_empty_supplies_soon(retention_state *retention) {
    retention->empties_supplies = true;
    retention->emptied_classes = 0;
}

/* A quiet heap keeps half as large a share as a growing one, since nobody may come to use it. */
static size_t quiet_surplus(const pages_state *pages) {
    return excess(pages_spare(pages), spare_floor + pages_in_use(pages) / 16);
}

bool retention_has_surplus(const retention_state *retention) {
    const pages_state *const pages = pages_of(retention);
    return retention->empties_supplies || quiet_surplus(pages) > 0 ||
           chunks_can_release_vacant(&pages->chunks);
}

void retention_release_surplus(retention_state *retention, work_units budget) {
    gc_heap *const heap = retention->heap;
    if (retention->empties_supplies) {
        const work_units done = nursery_empty(&heap->mutator.nursery, &retention->emptied_classes, budget);
        meter_record(&heap->graph.meter, WORK_UPKEEP, done);
        retention->empties_supplies = done >= budget;
    } else {
        release(retention, max_size(quiet_surplus(pages_of(retention)), 1), budget);
    }
}

size_t retention_release_all(retention_state *retention) {
    gc_heap *const heap = retention->heap;
    const size_t committed = pages_committed(pages_of(retention));
    quarantine_drain(&heap->graph.quarantine);
    nursery_empty(&heap->mutator.nursery, &(size_class){0}, WORK_UNBOUNDED);
    pools_trim(&heap->graph.space.pools);
    pages_release(pages_of(retention), SIZE_MAX);
    return excess(committed, pages_committed(pages_of(retention)));
}
