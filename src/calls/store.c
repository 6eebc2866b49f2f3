#include "calls/store.h"

#include "weak/containers.h"

NEVER_INLINE bool relink_in_spill_any(link_state *links, node *parent, node *prev, node *now) {
    if (prev && now) {
        return links_replace_in_array(links->space, parent, prev, now);
    }
    return !links_set(links->space, parent) &&
           (prev ? links_remove(links, parent, prev) : links_add(links, parent, now));
}

/* ---- The checked tier. */

/* The change joins the link cache of the calling thread, behind its earlier ones. In a shared heap the taking
 * of the lock has usually made room there. `verify` does without the cache, so that a bad change is reported
 * by the call that makes it. */
static gc_error relink_old(gc_heap *heap, link_change change) {
    graph_state *const graph = &heap->graph;
    mutator_state *const mutator = mutator_of_call(&heap->mutator);
    node_thaw(graph, change.parent);
    /* A long array is slow to search. That of a pending parent is left until the log is applied. */
    if (!node_is_pending(change.parent)) {
        links_long_array_to_set(&graph->links, change.parent);
    }
    if (!is_shared(heap) && option_of(heap, GC_OPT_VERIFY)) {
        assert(link_cache_length(&mutator->cache) == 0);
        return link_apply(graph, change);
    }
    if (!link_cache_has_room(&mutator->cache)) {
        mutator_flush_links(mutator);
        store_buffer_offer(&mutator->stores);
    }
    const bool is_missing = is_shared(heap) && change.prev && !node_is_old(change.prev);
    if (is_shared(heap) && change.now) {
        mutator_publish(mutator, change.now);
    }
    if (change.now || !is_missing) {
        link_cache_append(&mutator->cache, change.parent, is_missing ? NULL : change.prev, change.now);
    }
    return is_missing ? report_missing_link(graph, change.parent, change.prev) : GC_OK;
}

/* A young parent with many links turns old, so that no minor has to scan it. Promoting it counts all its
 * links in one call, as packing a stack does with its entries, so as many fit in a pause. */
gc_error relink_locked(gc_heap *heap, node *parent, node *prev, node *now) {
    const link_change change = {parent, prev, now};
    if (node_is_old(parent)) {
        return relink_old(heap, change);
    }
    const gc_error outcome = link_apply(&heap->graph, change);
    const link_set *const set = links_set(&heap->graph.space, parent);
    if (set && set->members > heap->mutator.stacks.capacity_max) {
        (is_shared(heap) ? node_admit : promote_early)(&heap->graph, parent);
    } else if (now && (node_has(parent, NODE_SPILLED) || node_is_old(now))) {
        /* The minor will miss the processor's cache once to read a spill, and once to count an old child. */
        const work_units misses = (work_units)node_has(parent, NODE_SPILLED) + node_is_old(now);
        mutator_charge_young(&heap->mutator, parent, misses * COST_COLD);
    }
    return outcome;
}

gc_error store_locked(gc_heap *heap, node *parent, node *prev, node *now, replaced_child hold) {
    if (prev == now) {
        return GC_OK;
    }
    if (prev && hold == SCOPE_TAKES_PREV) {
        scope_hold(&heap->mutator.stacks, prev);
    }
    return relink_locked(heap, parent, prev, now);
}

/* `prev` is not checked, because a former member of a weak set may have been freed by now. */
static gc_error link_weakly(gc_heap *heap, weak_container *set, const void *prev, node *added) {
    const node *const removed = prev ? replaced_object(heap, prev) : NULL;
    if (added && !UNTIL_ROOM_IS_MADE(heap, weak_set_add(&heap->weak, &heap->mutator, set, added))) {
        return report_no_memory(heap, "gc_link", "a member of a weak set");
    }
    if (removed) {
        weak_set_remove(&heap->weak, set, removed);
    }
    return GC_OK;
}

/* A mistake must not make a pointer dangle. So with a bad `now` nothing is removed, and with a bad parent or
 * `prev`, a good `now` is still kept alive. */
gc_error link_locked(gc_heap *heap, gengc_store_entry change, replaced_child hold) {
    node *const owner = change.parent ? parent_argument(heap, "gc_link", change.parent) : heap->graph.root;
    node *const added = change.now ? object_argument(heap, "gc_link", "now", change.now) : NULL;
    if (!owner && added) {
        node_pin(&heap->graph, added);
    }
    if (!owner || (change.now && !added)) {
        return GC_ERR_POINTER;
    }
    if (change.prev == change.now) {
        return GC_OK;
    }
    if (node_is_weak(owner, WEAK_SET)) {
        return link_weakly(heap, weak_payload_of(owner)->container, change.prev, added);
    }
    node *const removed = change.prev ? replaced_argument(heap, "gc_link", "prev", change.prev) : NULL;
    const gc_error outcome = store_locked(heap, owner, removed, added, hold);
    return change.prev && !removed ? GC_ERR_POINTER : outcome;
}

gc_heap *heap_for_call(const char *call) {
    stores_apply_if_waiting(current_mutator);
    return heap_argument(call);
}

bool field_argument(const char *call, const void *field, place found) {
    static const char *const faults[OUTSIDE_HEAPS + 1] = {
        [IN_DEAD_OBJECT] = "lies in a dead object, whose destructor may only assign NULL to its own fields",
        [IN_NO_OBJECT] = "lies in no object of this heap: it was reclaimed or moved, or is smaller",
        [IN_OTHER_HEAP] = "lies in another heap"};
    if (!heap_for_call(call)) {
        return false;
    }
    const char *const fault = !field ? "is NULL"
                              : found.owner && node_has(found.owner, NODE_CONTAINER)
                                  ? "lies in a weak container"
                                  : faults[found.lies];
    if (fault) {
        report(current_reporter(), GC_ERR_POINTER, call, "the field (%p) %s", field, fault);
    }
    return !fault;
}

/* ---- Many links at once. */

void commit_links(gc_heap *heap, node *parent, size_t added) {
    const work_units each =
        links_are_in_long_array(&heap->graph.space, parent) ? COST_ARRAY_LINK : 2 * COST_COLD;
    links_commit(&heap->graph.links, parent, added);
    mutator_charge_young(&heap->mutator, parent, added * each);
}

/* Links that fit an array of a young copy are written in one pass. */
size_t copy_links(gc_heap *heap, node *copy, const node *original) {
    const space_state *const space = &heap->graph.space;
    mutator_flush_links(&heap->mutator);
    const bool fits_array =
        !node_is_old(copy) && node_has(original, NODE_SPILLED) && !links_set(space, original);
    spill_array *const array =
        fits_array ? links_reserve(&heap->graph.links, copy, links_count(space, original)) : NULL;
    size_t links = 0;
    FOR_EACH_CHILD (child, space, original, CHILDREN_ANY) {
        for (uint64_t repeat = 0; repeat < child.times; repeat++, links++) {
            if (array) {
                array->ids[array->length + links] = child.id;
            } else {
                relink_locked(heap, copy, NULL, child.target);
            }
        }
    }
    if (array) {
        commit_links(heap, copy, links);
    }
    return links;
}

/* ---- The store buffer. */

/* The program has not read these headers, so fetching them all at once overlaps the cache misses. A prefetch
 * of NULL would cost a walk of the page tables, so the parent stands in for it. */
static void prefetch_nodes(store_batch batch) {
    for (const gengc_store_entry *store = batch.begin; store < batch.end; store++) {
        __builtin_prefetch(node_before(store->parent), 1);
        __builtin_prefetch(node_before(store->prev ? store->prev : store->parent), 1);
        __builtin_prefetch(node_before(store->now ? store->now : store->parent), 1);
    }
}

/* Does what gengc_store_refused does in gc.h, but the scope of the store may have ended. */
static void make_up_for_refusal(gc_heap *heap, const gengc_store_entry *store, replaced_child hold) {
    const payload_state *const payloads = &heap->graph.payloads;
    if (node_find(payloads, store->parent) && store->now && !node_find(payloads, store->now)) {
        const node *const around = place_of(&heap->mutator, store->now).owner;
        link_locked(heap,
                    (gengc_store_entry){store->parent, node_find(payloads, store->prev) ? store->prev : NULL,
                                        around ? payload_of(&heap->graph.space, around) : NULL},
                    hold);
    }
}

/* Turning a long array of links into a set takes a while. One store of a batch may do that, and the others
 * change such arrays in place. */
static NEVER_INLINE void apply_store_any(gc_heap *heap, const gengc_store_entry *store, replaced_child hold) {
    const call_path path = {&heap->mutator, TIER_ANY, false};
    node *parent = NULL;
    const bool had_long_array =
        find_object(path, store->parent, &parent) && links_are_in_long_array(&heap->graph.space, parent);
    if (!try_link(path, *store, hold) && link_locked(heap, *store, hold) != GC_OK) {
        make_up_for_refusal(heap, store, hold);
    }
    if (had_long_array && !links_are_in_long_array(&heap->graph.space, parent)) {
        links_keep_arrays(&heap->graph.links, true);
    }
}

/* Returns how many of the parents were plain and young. */
ALWAYS_INLINE size_t apply_stores(gc_heap *heap, const gengc_store_entry *begin, const gengc_store_entry *end,
                                  replaced_child hold) {
    const call_path path = {&heap->mutator, TIER_INLINE, false};
    size_t young_parents = 0;
    for (const gengc_store_entry *store = begin; store < end; store++) {
        young_parents += is_plain_object(path, store->parent) && !node_is_old(node_before(store->parent));
        if (UNLIKELY(!try_link(path, *store, hold))) {
            apply_store_any(heap, store, hold);
        }
    }
    return young_parents;
}

NEVER_INLINE void stores_apply(gc_heap *heap) {
    const store_batch batch = store_buffer_hand_over(&heap->mutator.stores);
    const size_t length = (size_t)(batch.end - batch.begin);
    meter_record(&heap->graph.meter, WORK_UPKEEP, length * COST_WARM);
    prefetch_nodes(batch);
    size_t young_parents = apply_stores(heap, batch.begin, batch.in_scope, NOTHING_TAKES_PREV);
    young_parents += apply_stores(heap, batch.in_scope, batch.end, SCOPE_TAKES_PREV);
    store_buffer_judge(&heap->mutator.stores, length, length - young_parents);
    if (heap->graph.links.keeps_arrays) {
        mutator_flush_links(&heap->mutator);
        links_keep_arrays(&heap->graph.links, false);
    }
    /* Not every caller goes on to pay the collector. Without room, the next stores come to a tier that does.
     */
    if (heap->graph.meter.allowance < 0) {
        store_buffer_allow(&heap->mutator.stores, 0);
    }
}
