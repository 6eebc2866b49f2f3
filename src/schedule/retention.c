#include "schedule/retention.h"

#include "schedule/policy.h"

enum {
    /* Each supply is emptied in turn, one for every this many minors, so that it costs next to nothing. */
    MINORS_PER_EMPTIED_SUPPLY = 16,
    /* Early freeing may put two nurseries' worth of cells into a supply. They are cached, and so the best to
     * use next. */
    NURSERIES_KEPT = 3,
    /* The nursery of a thread of a shared heap is small, and each refill needs the lock. */
    THREAD_NURSERIES_KEPT = 8,
    THREAD_NURSERIES_NEAR_LIMIT = 2,
    /* A cache at its limit frees and takes this share of it again and again, which is not worth releasing. */
    TOLERANCE_DIVISOR = 32,
    /* If the live data has been less than this share of the regret for a whole round, its cause has passed.
     */
    REGRET_PER_LIVE_MAX = 16
};

/* Long enough to span the phases of a program, so that memory which each round needs is not released in
 * between. */
static const size_t round_bytes = 32 * MIB;
/* What a heap keeps in any case, so that the next few minors need no system call. */
static const size_t spare_floor = 2 * MIB;
/* What it keeps near the soft limit, and when it is quiet. */
static const size_t spare_when_pressed = 4 * (size_t)BLOCK_SIZE;

/* Twice the large payloads that a thread of a small heap makes between two minors. */
static const size_t stock_bytes_max = 2 * MIB;

void retention_start(retention_state *retention, gc_heap *heap) {
    retention->round_began = clock_now();
    pages_set_growth_terms(&heap->graph.space.pages, (growth_terms){.spare = spare_floor});
}

static void trim_supply(gc_heap *heap, size_class class_index, size_t kept, work_units budget) {
    meter_record(&heap->graph.meter, WORK_UPKEEP, nursery_trim(nursery_of(heap), class_index, kept, budget));
}

static size_t spare_near_limit(const gc_heap *heap) {
    return max_size(spare_when_pressed, policy_soft_limit(&heap->options) / TOLERANCE_DIVISOR);
}

static bool is_near_limit(const gc_heap *heap) {
    return policy_is_near_soft_limit(&heap->options, pages_limited(&heap->graph.space.pages));
}

bool retention_is_over_limit(const gc_heap *heap, size_t growth) {
    const size_t limit = policy_soft_limit(&heap->options);
    return limit && pages_limited(&heap->graph.space.pages) + growth > limit + limit / TOLERANCE_DIVISOR;
}

/* Whether more than that share of the heap is free cells. */
static bool is_sparse(const space_state *space, size_t free_bytes, size_t divisor) {
    return free_bytes > spare_floor + pages_in_use(&space->pages) / divisor;
}

bool retention_wants_cells_back(const retention_state *retention, const gc_heap *heap) {
    const space_state *const space = &heap->graph.space;
    return retention->has_advised_move || is_near_limit(heap) || is_sparse(space, space->free_cell_bytes, 2);
}

/* An eighth of the heap lets sizes that come and go reuse their memory, and adds little to the peak. Large
 * payloads of very different sizes need more, but twice the live data is all that leaves room in what
 * docs/limits.md promises. */
static void plan_for_growth(retention_state *retention, gc_heap *heap, size_t live_bytes) {
    pages_state *const pages = &heap->graph.space.pages;
    retention->peak_live_in_round = max_size(retention->peak_live_in_round, live_bytes);
    retention->peak_live = max_size(retention->peak_live, retention->peak_live_in_round);
    retention->regret = min_size(retention->regret + (pages->retaken_bytes - retention->retaken_bytes),
                                 2 * retention->peak_live);
    retention->retaken_bytes = pages->retaken_bytes;
    const size_t limit = policy_soft_limit(&heap->options);
    const size_t room =
        limit ? max_size(excess(limit, pages_limited_in_use(pages)), spare_near_limit(heap)) : SIZE_MAX;
    pages_set_growth_terms(pages,
                           (growth_terms){.spare = min_size(spare_floor + pages_in_use(pages) / 8, room),
                                          .committed = limit ? min_size(2 * retention->peak_live, limit)
                                                             : 2 * retention->peak_live,
                                          .other_spare = retention->regret});
}

/* Each supply keeps as many cells as it has ever needed at once. If the mix of sizes shifts, those add up to
 * many nurseries, and then the largest supply gives half of its cells back. */
void retention_trim_supplies(retention_state *retention, gc_heap *heap, size_t nursery_bytes,
                             size_t live_bytes, work_units budget) {
    const cell_supply *const supplies = nursery_of(heap)->exposed->supplies;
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
        if (total / (is_near_limit(heap) ? THREAD_NURSERIES_NEAR_LIMIT : THREAD_NURSERIES_KEPT) >
            nursery_bytes) {
            trim_supply(heap, largest, 0, WORK_UNBOUNDED);
        }
    } else if (total / NURSERIES_KEPT > nursery_bytes) {
        trim_supply(heap, largest, supply_free_cells(&supplies[largest]) / 2, budget);
    } else if (++retention->minors % MINORS_PER_EMPTIED_SUPPLY == 0) {
        trim_supply(heap, (size_class)(1 + retention->minors / MINORS_PER_EMPTIED_SUPPLY % (CLASS_COUNT - 1)),
                    0, budget);
    }
    nursery_set_thrift(nursery_of(heap), is_shared(heap) ? retention->has_advised_move || is_near_limit(heap)
                                                         : retention_wants_cells_back(retention, heap));
    plan_for_growth(retention, heap, live_bytes);
}

/* A quarantine has to get every run that is freed. */
void retention_renew_stock(gc_heap *heap, size_t leeway_of_thread) {
    run_stock_renew(&nursery_of(heap)->stock, &heap->graph.space,
                    heap->graph.quarantine.is_on ? 0 : min_size(stock_bytes_max, leeway_of_thread));
}

void retention_drain_sparse_blocks(retention_state *retention, gc_heap *heap, size_class class_index) {
    retention->has_advised_move = true;
    nursery_set_thrift(nursery_of(heap), true);
    meter_record(&heap->graph.meter, WORK_UPKEEP, nursery_trim_sparse(nursery_of(heap), class_index));
}

void retention_release_block_pages(gc_heap *heap, size_t wanted, work_units budget) {
    meter_record(&heap->graph.meter, WORK_UPKEEP, pools_release_pages(&heap->graph.space, wanted, budget));
}

/* A page in a block costs more to release than a spare one, and is likelier to be wanted again. So it goes
 * only over the limit, or if a sparse heap has grown all the same, or has not used its free cells for a
 * round. */
static void release_unused_block_pages(retention_state *retention, gc_heap *heap, work_units budget) {
    const space_state *const space = &heap->graph.space;
    const size_t in_use = pages_in_use(&space->pages);
    const size_t limit = policy_soft_limit(&heap->options);
    const size_t over =
        retention_is_over_limit(heap, 0) ? excess(pages_limited_in_use(&space->pages), limit) : 0;
    retention->least_free_cells = min_size(retention->least_free_cells, space->free_cell_bytes);
    if (!space->unexamined.first || !is_sparse(space, space->free_cell_bytes, 2)) {
        retention->tolerated_in_use = max_size(retention->tolerated_in_use, in_use);
        retention->unused_free_cells = 0;
    }
    const size_t wanted =
        max_size(max_size(over, excess(in_use, retention->tolerated_in_use)), retention->unused_free_cells);
    if (wanted > 0) {
        retention_release_block_pages(heap, wanted, budget);
        retention->unused_free_cells =
            excess(retention->unused_free_cells, in_use - pages_in_use(&space->pages));
    }
}

/* Memory goes back in whole pages, which may come to a little more than was asked for, so the budget is cut
 * by that. A pause that has a whole step for it always releases something, or a short max_pause would never
 * release at all. */
static size_t release(gc_heap *heap, size_t wanted, work_units budget) {
    const size_t affordable = excess(budget * RELEASED_BYTES_PER_UNIT, 2 * SYSTEM_PAGE_ALIGNMENT);
    const bool has_whole_step = budget >= policy_step(&heap->options);
    const size_t least =
        has_whole_step ? max_size(is_shared(heap) ? budget * RELEASED_BYTES_PER_UNIT : 0, 1) : 0;
    return pages_release(&heap->graph.space.pages, min_size(wanted, max_size(affordable, least)));
}

/* A round has to be long enough to use all that is kept several times over. */
static bool round_is_over(const retention_state *retention, const gc_heap *heap, size_t live_bytes) {
    const uint64_t idle_ms = (uint64_t)option_of(heap, GC_OPT_IDLE_MS);
    const size_t kept = min_size(retention->regret, REGRET_PER_LIVE_MAX * live_bytes);
    return statistics_allocated(heap) - retention->allocated_at_round >= round_bytes + 8 * kept ||
           (idle_ms > 0 && max_size(retention->least_spare, retention->least_free_cells) > spare_floor &&
            (clock_now() - retention->round_began) / MILLISECOND >= idle_ms);
}

static void start_round(retention_state *retention, const gc_heap *heap) {
    retention->allocated_at_round = statistics_allocated(heap);
    retention->round_began = clock_now();
    retention->regret = min_size(retention->regret - retention->regret / 4,
                                 round_bytes + REGRET_PER_LIVE_MAX * retention->peak_live_in_round);
    retention->peak_live_in_round = 0;
    retention->peak_live -= retention->peak_live / 16;
    retention->unused_spare = excess(retention->least_spare, spare_floor / 2 + retention->regret);
    const space_state *const space = &heap->graph.space;
    retention->least_spare = pages_spare(&space->pages);
    retention->unused_free_cells =
        is_sparse(space, retention->least_free_cells, 2) ? retention->least_free_cells : 0;
    retention->least_free_cells = space->free_cell_bytes;
    retention->tolerated_in_use =
        pages_in_use(&space->pages) + excess(retention->tolerated_in_use, pages_in_use(&space->pages)) / 2;
    retention->has_advised_move = false;
}

void retention_release_unused(retention_state *retention, gc_heap *heap, size_t live_bytes,
                              work_units budget) {
    const pages_state *const pages = &heap->graph.space.pages;
    const size_t spare = pages_spare(pages);
    retention->is_quiet = false;
    retention->least_spare = min_size(retention->least_spare, spare);
    if (round_is_over(retention, heap, live_bytes)) {
        start_round(retention, heap);
    }
    /* A major frees up to half of the heap at once, and the program will fill that again before the next. */
    const size_t kept = retention_is_over_limit(heap, 0) ? spare_when_pressed
                        : is_near_limit(heap)
                            ? spare_near_limit(heap)
                            : max_size(round_bytes, pages_in_use(pages) / 2) + retention->regret;
    const size_t surplus = max_size(min_size(retention->unused_spare, spare), excess(spare, kept));
    const size_t released = surplus > 0 ? release(heap, surplus, budget) : 0;
    retention->unused_spare = excess(retention->unused_spare, released);
    release_unused_block_pages(retention, heap, excess(budget, released / RELEASED_BYTES_PER_UNIT));
}

void retention_empty_supplies_soon(retention_state *retention) {
    retention->empties_supplies = true;
    retention->emptied_classes = 0;
}

void retention_note_quiet(retention_state *retention) {
    retention->is_quiet = true;
    retention->regret = retention->block_bytes_when_ahead = 0;
    retention->peak_live = retention->peak_live_in_round = 0;
}

/* The heap keeps half as large a share as a growing one, since nobody may come to use it. */
static size_t surplus_for_step(const retention_state *retention, const gc_heap *heap) {
    const pages_state *const pages = &heap->graph.space.pages;
    const size_t least = retention->is_quiet ? spare_when_pressed : spare_floor + retention->regret;
    return excess(pages_spare(pages),
                  is_near_limit(heap) ? spare_near_limit(heap) : least + pages_in_use(pages) / 16);
}

static bool has_surplus_in_blocks(const retention_state *retention, const gc_heap *heap) {
    const space_state *const space = &heap->graph.space;
    return retention->is_quiet && space->unexamined.first && is_sparse(space, space->free_cell_bytes, 16);
}

bool retention_has_surplus(const retention_state *retention, const gc_heap *heap) {
    const pages_state *const pages = &heap->graph.space.pages;
    return retention->empties_supplies || has_surplus_in_blocks(retention, heap) ||
           (surplus_for_step(retention, heap) > 0 && pages_can_release(pages)) ||
           runs_can_free_chunk(&pages->runs);
}

static void free_idle_blocks(gc_heap *heap) {
    nursery_free_unused_arrays(nursery_of(heap));
    pools_trim(&heap->graph.space);
    runs_empty_cache(&heap->graph.space.pages.runs);
}

void retention_release_surplus(retention_state *retention, gc_heap *heap, work_units budget) {
    if (!retention->empties_supplies && has_surplus_in_blocks(retention, heap)) {
        retention_release_block_pages(heap, SIZE_MAX, budget);
    } else if (!retention->empties_supplies) {
        release(heap, max_size(surplus_for_step(retention, heap), 1), budget);
    } else {
        const work_units done = nursery_empty(nursery_of(heap), &retention->emptied_classes, budget);
        meter_record(&heap->graph.meter, WORK_UPKEEP, done);
        retention->empties_supplies = done >= budget;
    }
    if (retention->is_quiet && !retention->empties_supplies) {
        free_idle_blocks(heap);
        pages_forget_releases(&heap->graph.space.pages);
    }
}

void retention_release_all(gc_heap *heap) {

    pages_state *const pages = &heap->graph.space.pages;

    quarantine_drain(&heap->graph.quarantine, &heap->graph.space);
    nursery_empty(nursery_of(heap), &(size_class){0}, WORK_UNBOUNDED);
    free_idle_blocks(heap);
    retention_release_block_pages(heap, SIZE_MAX, WORK_UNBOUNDED);
    pages_release(pages, SIZE_MAX);
    pages_forget_releases(pages);
}

/* ---- Faulting pages in ahead of need. */

/* A page fault takes microseconds, and is taken under the lock. This much lasts a fast thread for a few
 * milliseconds, and is well within the spare memory that any busy heap keeps. */
static const size_t ahead_bytes = MIB;
/* A smaller heap touches its pages one by one, so that it stays small. */
static const size_t ahead_from_bytes = 8 * MIB;

static bool is_far_below(size_t limit, size_t used) {
    return limit == 0 || used + ahead_from_bytes < limit - limit / 4;
}

/* Only the growth of blocks counts. The program faults a large payload in by itself, without the lock, and
 * often touches little of it.
 *
 * A thread that has been told to end may still be touching pages when the next one starts. */
bool retention_wants_pages_ahead(const retention_state *retention, const gc_heap *heap) {
    const pages_state *const pages = &heap->graph.space.pages;
    return !retention->ahead.address && !retention->is_quiet && runs_spare(&pages->runs) < ahead_bytes &&
           pages_in_use(pages) >= ahead_from_bytes &&
           pages->runs.block_bytes >= retention->block_bytes_when_ahead + ahead_bytes / 4 &&
           is_far_below(pages->hard_limit, pages_limited(pages)) &&
           is_far_below(policy_soft_limit(&heap->options), pages_limited(pages));
}

extent retention_take_pages_ahead(retention_state *retention, gc_heap *heap) {
    pages_state *const pages = &heap->graph.space.pages;
    retention->block_bytes_when_ahead = pages->runs.block_bytes;
    return retention->ahead = pages_take(
               pages, (page_request){.size = ahead_bytes, .alignment = BLOCK_SIZE, .need = REFUSABLE});
}

void retention_give_pages_ahead(retention_state *retention, gc_heap *heap) {
    if (retention->ahead.address) {
        pages_give(&heap->graph.space.pages, retention->ahead);
        retention->ahead = (extent){0};
    }
}
