#include "api/stores.h"

#include "api/checked_link.h"
#include "mutator/link.h"

/* The program has not read these headers, so fetching them all at once overlaps the cache misses. A prefetch
 * of NULL would cost a walk of the page tables, so the parent stands in for it. */
static void prefetch_nodes(store_batch batch) {
    for (const gengc_store_entry *store = batch.begin; store < batch.end; store++) {
        __builtin_prefetch(node_before(store->parent), 1);
        __builtin_prefetch(node_before(store->prev ? store->prev : store->parent), 1);
        __builtin_prefetch(node_before(store->now ? store->now : store->parent), 1);
    }
}

/* Returns false if it has made no link. The scope may have taken `prev` by then, and
 * takes it again, which does no harm. */
ALWAYS_INLINE bool apply_plain(mutator_state *mutator, const gengc_store_entry *store, bool is_in_scope,
                               size_t *young_parents) {
    if (!is_plain_object(mutator, store->parent) || (store->now && !is_plain_object(mutator, store->now))) {
        return false;
    }
    *young_parents += !node_is_old(node_before(store->parent));
    node *const now = store->now ? node_before(store->now) : NULL;
    if (!store->prev) {
        return !now || link_and_charge_fast(mutator, node_before(store->parent), NULL, now);
    }
    if (UNLIKELY(store->prev == store->now)) {
        return true;
    }
    if (!is_plain_object(mutator, store->prev) || (is_in_scope && !stack_has_room(mutator->stacks.current))) {
        return false;
    }
    if (is_in_scope) {
        stack_push(mutator->stacks.current, node_before(store->prev));
    }
    return link_and_charge_fast(mutator, node_before(store->parent), node_before(store->prev), now);
}

/* What gengc_store_refused does in gc.h, but the scope of the store may have ended. */
static void make_up_for_refusal(gc_heap *heap, const gengc_store_entry *store, replaced_child hold) {
    if (gc_owns(store->parent) && store->now && !gc_owns(store->now)) {
        link_checked(heap,
                     (gengc_store_entry){store->parent, gc_owns(store->prev) ? store->prev : NULL,
                                         gc_base(store->now)},
                     hold);
    }
}

/* Turning a long array of links into a set takes a while. One store of a batch may do that, and the others
 * change such arrays in place. */
static NEVER_INLINE void apply_any(gc_heap *heap, const gengc_store_entry *store, bool is_in_scope) {
    const replaced_child hold = is_in_scope ? SCOPE_TAKES_PREV : NOTHING_TAKES_PREV;
    if (link_less_quickly(&heap->mutator, *store, hold)) {
        return;
    }
    const node *const owner = node_find(&heap->graph.payloads, store->parent);
    const bool had_long_array = owner && links_are_in_long_array(&heap->graph.space, owner);
    if (link_checked(heap, *store, hold) != GC_OK) {
        make_up_for_refusal(heap, store, hold);
    }
    if (had_long_array && !links_are_in_long_array(&heap->graph.space, owner)) {
        links_keep_arrays(&heap->graph.links, true);
    }
}

/* Returns how many of the parents were plain and young. */
ALWAYS_INLINE size_t apply_all(gc_heap *heap, const gengc_store_entry *begin, const gengc_store_entry *end,
                               bool are_in_scope) {
    size_t young_parents = 0;
    for (const gengc_store_entry *store = begin; store < end; store++) {
        if (UNLIKELY(!apply_plain(&heap->mutator, store, are_in_scope, &young_parents))) {
            apply_any(heap, store, are_in_scope);
        }
    }
    return young_parents;
}

NEVER_INLINE void stores_apply(gc_heap *heap) {
    const store_batch batch = store_buffer_hand_over(&heap->mutator.stores);
    const size_t length = (size_t)(batch.end - batch.begin);
    meter_record(&heap->graph.meter, WORK_UPKEEP, length * COST_WARM);
    prefetch_nodes(batch);
    size_t young_parents = apply_all(heap, batch.begin, batch.in_scope, false);
    young_parents += apply_all(heap, batch.in_scope, batch.end, true);
    store_buffer_judge(&heap->mutator.stores, length, length - young_parents);
    if (heap->graph.links.keeps_arrays) {
        mutator_flush_links(&heap->mutator);
        links_keep_arrays(&heap->graph.links, false);
    }
    /* Not every caller goes on to pay the collector. Without room, the next stores come to a path that does.
     */
    if (heap->graph.meter.allowance < 0) {
        store_buffer_allow(&heap->mutator.stores, 0);
    }
}
