#include "schedule/retention.h"

#include "memory/system.h"
#include "schedule/policy.h"

enum {
    /* Each supply is emptied in turn, one for every this many minors, so that it costs next to nothing. */
    MINORS_PER_TURN = 16,
    /* Early freeing may put two nurseries' worth of cells into a supply. They are cached, and so the best to
     * use next. */
    NURSERIES_KEPT = 3,
    /* That of a member of a shared heap is small, and each refill needs the lock. */
    MEMBER_NURSERIES_KEPT = 8,
    /* If the live data has been less than this share of the regret for a whole epoch, its cause has passed.
     */
    REGRET_PER_LIVE_MAX = 16
};

/* Long enough to span the phases of a program, so that memory which each round needs is not released in
 * between. */
static const size_t epoch_bytes = 32 * MIB;
/* What a heap keeps in any case, so that the next few minors need no system call. */
static const size_t spare_floor = 2 * MIB;
/* What it keeps near the soft limit, and when it is quiet. */
static const size_t spare_when_pressed = 4 * (size_t)BLOCK_SIZE;

void retention_init(retention_state *retention, gc_heap *heap, const trigger_state *trigger) {
    retention->heap = heap;
    retention->trigger = trigger;
    retention->epoch_began = clock_now();
    pages_set_growth_terms(&heap->graph.space.pages, (growth_terms){.spare = spare_floor});
}

static pages_state *pages_of(const retention_state *retention) {
    return &retention->heap->graph.space.pages;
}

static void trim_supply(gc_heap *heap, size_class class_index, size_t kept, work_units budget) {
    meter_record(&heap->graph.meter, WORK_UPKEEP, nursery_trim(nursery_of(heap), class_index, kept, budget));
}

/* An eighth of the heap lets sizes that come and go reuse their memory, and adds little to the peak. Pieces
 * of very different sizes need more, but twice the live data is all that leaves room in what docs/limits.md
 * promises. */
static void plan_for_growth(retention_state *retention) {
    pages_state *const pages = pages_of(retention);
    retention->peak_live_in_epoch =
        max_size(retention->peak_live_in_epoch, trigger_likely_live(retention->trigger));
    retention->peak_live = max_size(retention->peak_live, retention->peak_live_in_epoch);
    retention->regret = min_size(retention->regret + (pages->retaken_bytes - retention->retaken_bytes),
                                 2 * retention->peak_live);
    retention->retaken_bytes = pages->retaken_bytes;
    pages_set_growth_terms(pages, (growth_terms){.spare = spare_floor + pages_in_use(pages) / 8,
                                                 .committed = 2 * retention->peak_live,
                                                 .other_spare = retention->regret});
}

/* Each supply keeps as many cells as it has ever needed at once. If the mix of sizes shifts, those add up to
 * many nurseries, and then the largest supply gives half of its cells back. */
void retention_trim_supplies(retention_state *retention, size_t nursery_bytes, work_units budget) {
    gc_heap *const heap = retention->heap;
    const cell_supply *const supplies = nursery_of(heap)->supplies;
    size_t total = 0;
    size_t most = 0;
    size_class largest = 0;
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        const size_t bytes = supply_free_cells(&supplies[class_index]) * class_size[class_index];
        total += bytes;
        largest = bytes > most ? class_index : largest;
        most = max_size(most, bytes);
    }
    if (is_shared(heap)) {
        /* Half of its cells would lie among the other half, and two threads would then write to the same
         * lines. */
        if (total / MEMBER_NURSERIES_KEPT > nursery_bytes) {
            trim_supply(heap, largest, 0, WORK_UNBOUNDED);
        }
    } else if (total / NURSERIES_KEPT > nursery_bytes) {
        trim_supply(heap, largest, supply_free_cells(&supplies[largest]) / 2, budget);
    } else if (++retention->minors % MINORS_PER_TURN == 0) {
        trim_supply(heap, (size_class)(1 + retention->minors / MINORS_PER_TURN % (CLASS_COUNT - 1)), 0,
                    budget);
    }
    plan_for_growth(retention);
}

/* Memory goes back in whole pages, which may come to a little more than was asked for, so the budget is cut
 * by that. A pause that has a whole step for it always releases something, or a short max_pause would never
 * release at all. */
static size_t release(retention_state *retention, size_t wanted, work_units budget) {
    const size_t affordable = excess(budget * RELEASED_BYTES_PER_UNIT, 2 * SYSTEM_PAGE_ALIGNMENT);
    const bool has_whole_step = budget >= policy_step(&retention->heap->options);
    const size_t least =
        has_whole_step ? max_size(is_shared(retention->heap) ? budget * RELEASED_BYTES_PER_UNIT : 0, 1) : 0;
    return pages_release(pages_of(retention), min_size(wanted, max_size(affordable, least)));
}

/* An epoch has to be long enough to use all that is kept several times over. */
static bool epoch_is_over(const retention_state *retention) {
    const uint64_t idle_ms = (uint64_t)option_of(retention->heap, GC_OPT_IDLE_MS);
    const size_t kept =
        min_size(retention->regret, REGRET_PER_LIVE_MAX * trigger_likely_live(retention->trigger));
    return retention->trigger->ledger->allocated - retention->allocated_at_epoch >= epoch_bytes + 8 * kept ||
           (idle_ms > 0 && retention->least_spare > spare_floor &&
            (clock_now() - retention->epoch_began) / MILLISECOND >= idle_ms);
}

static void start_epoch(retention_state *retention) {
    retention->allocated_at_epoch = retention->trigger->ledger->allocated;
    retention->epoch_began = clock_now();
    retention->regret = min_size(retention->regret - retention->regret / 4,
                                 epoch_bytes + REGRET_PER_LIVE_MAX * retention->peak_live_in_epoch);
    retention->peak_live_in_epoch = 0;
    retention->peak_live -= retention->peak_live / 16;
    retention->unused_spare = excess(retention->least_spare, spare_floor / 2 + retention->regret);
    retention->least_spare = pages_spare(pages_of(retention));
}

void retention_release_unused(retention_state *retention, work_units budget) {
    const pages_state *const pages = pages_of(retention);
    const size_t spare = pages_spare(pages);
    retention->is_quiet = false;
    retention->least_spare = min_size(retention->least_spare, spare);
    if (epoch_is_over(retention)) {
        start_epoch(retention);
    }
    /* A major frees up to half of the heap at once, and the program will fill that again before the next. */
    const bool is_pressed = policy_is_near_soft_limit(&retention->heap->options, pages_limited(pages));
    const size_t kept =
        is_pressed ? spare_when_pressed : max_size(epoch_bytes, pages_in_use(pages) / 2) + retention->regret;
    const size_t surplus = max_size(min_size(retention->unused_spare, spare), excess(spare, kept));
    if (surplus > 0) {
        retention->unused_spare = excess(retention->unused_spare, release(retention, surplus, budget));
    }
}

void retention_empty_supplies_soon(retention_state *retention) {
    retention->empties_supplies = true;
    retention->emptied_classes = 0;
}

void retention_note_quiet(retention_state *retention) {
    retention->is_quiet = true;
    retention->regret = 0;
    retention->peak_live = retention->peak_live_in_epoch = 0;
}

/* The heap keeps half as large a share as a growing one, since nobody may come to use it. */
static size_t surplus_for_step(const retention_state *retention) {
    const pages_state *const pages = pages_of(retention);
    const bool keeps_least =
        retention->is_quiet || policy_is_near_soft_limit(&retention->heap->options, pages_limited(pages));
    const size_t least = keeps_least ? spare_when_pressed : spare_floor + retention->regret;
    return excess(pages_spare(pages), least + pages_in_use(pages) / 16);
}

bool retention_has_surplus(const retention_state *retention) {
    const pages_state *const pages = pages_of(retention);
    return retention->empties_supplies || (surplus_for_step(retention) > 0 && pages_can_release(pages)) ||
           runs_can_free_chunk(&pages->runs);
}

static void free_idle_blocks(gc_heap *heap) {
    nursery_free_unused_arrays(nursery_of(heap));
    pools_trim(&heap->graph.space);
    runs_empty_cache(&heap->graph.space.pages.runs);
}

void retention_release_surplus(retention_state *retention, work_units budget) {
    gc_heap *const heap = retention->heap;
    if (!retention->empties_supplies) {
        release(retention, max_size(surplus_for_step(retention), 1), budget);
    } else {
        const work_units done = nursery_empty(nursery_of(heap), &retention->emptied_classes, budget);
        meter_record(&heap->graph.meter, WORK_UPKEEP, done);
        retention->empties_supplies = done >= budget;
    }
    if (retention->is_quiet && !retention->empties_supplies) {
        free_idle_blocks(heap);
        pages_forget_releases(pages_of(retention));
    }
}

size_t retention_release_all(retention_state *retention) {
    gc_heap *const heap = retention->heap;
    pages_state *const pages = pages_of(retention);
    const size_t committed = pages_committed(pages);
    quarantine_drain(&heap->graph.quarantine, &heap->graph.space);
    nursery_empty(nursery_of(heap), &(size_class){0}, WORK_UNBOUNDED);
    free_idle_blocks(heap);
    pages_release(pages, SIZE_MAX);
    pages_forget_releases(pages);
    return excess(committed, pages_committed(pages));
}
