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
gc_error link_locked(gc_heap *heap, link_arguments change, replaced_child hold) {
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

void store_link_locked(gc_heap *heap, link_arguments change, replaced_child hold) {
    const payload_state *const payloads = &heap->graph.payloads;
    if (link_locked(heap, change, hold) != GC_OK && node_find(payloads, change.parent) && change.now &&
        !node_find(payloads, change.now)) {
        const node *const around = place_of(&heap->mutator, change.now).owner;
        link_locked(heap,
                    (link_arguments){change.parent, node_find(payloads, change.prev) ? change.prev : NULL,
                                     around ? payload_of(&heap->graph.space, around) : NULL},
                    hold);
    }
}

void assign_link_locked(gc_heap *heap, node *owner, const void *field, node *now) {
    node *prev = NULL;
    if (!TRY_UNSHARED(TIER_INLINE, find_value(path, gengc_read(field), &prev))) {
        prev = replaced_value(heap, gengc_read(field));
    }
    if (is_shared(heap) || !TRY_UNSHARED(TIER_ANY, is_ordinary_parent(path, owner) &&
                                                       try_store(path, owner, prev, now, SCOPE_TAKES_PREV))) {
        store_locked(heap, owner, prev, now, SCOPE_TAKES_PREV);
    }
    scheduler_after_call(heap);
}

void assign_root_locked(gc_heap *heap, root_store store) {
    threads_claim_local(heap, store.field);
    node *const prev = field_set(&heap->mutator.fields, &heap->mutator.roots, store);
    if (prev && prev != store.now) {
        scope_hold(&heap->mutator.stacks, prev);
    }
    mutator_state *const caller = heap->mutator.caller;
    if (caller && field_is_elsewhere(&caller->fields, store.field)) {
        roots_stock_blanks(&caller->roots, ROOTS_STOCKED);
    }
    scheduler_after_call(heap);
}

/* For a value that stands for no object. The header of a cell, which is where a pointer past the end of a
 * small object lies, stays one for as long as that object lives. */
static bool is_loose(const graph_state *graph, const void *value) {
    const address_map_state *const map = space_map(&graph->space);
    const node *const cell = cell_around(map, value);
    const page_map_entry *entry = page_map_find((uintptr_t)value);
    entry = entry ? entry : page_map_find((uintptr_t)value - 1);
    return entry && page_map_entry_is_of(entry, tenant_of(map))
               ? (uintptr_t)value - (uintptr_t)cell >= sizeof(node)
               : !page_map_name((uintptr_t)value);
}

/* A loose value may come to stand for another thread's young node, which publishing must never meet. So its
 * owner is promoted first. */
bool field_value_argument(gc_heap *heap, const char *call, node *owner, const void *value, node **found) {
    graph_state *const graph = &heap->graph;
    const node_flags usual = is_shared(heap) ? NODE_PLAIN | NODE_OLD : NODE_PLAIN;
    *found = address_is_foreign(space_map(&graph->space), value) ? NULL : node_before(value);
    if (!*found || (address_check_inline(space_map(&graph->space), (uintptr_t)value) &&
                    (node_state_acquire(*found) & usual) == usual)) {
        return true;
    }
    if (!value_argument(&heap->mutator, call, value, found)) {
        return false;
    }
    const node *const exact = *found;
    do {
        *found = field_child(&graph->space, value);
    } while (threads_meet_owner(heap, *found));
    /* Under a sanitizer an object ends before its cell does, and the address that a move has left leads to
     * one. */
    const bool is_sure = exact || (*found && (!node_has(*found, NODE_REMOTE) ||
                                              extent_has(payload_extent(&graph->space, *found), value) ||
                                              replaced_value(heap, value)));
    if (!is_sure && (*found || is_loose(graph, without_tag((uintptr_t)value)))) {
        if (owner && is_shared(heap)) {
            node_admit(graph, owner);
        }
        graph_note_loose_field(graph);
        *found = NULL;
    }
    if (*found && node_has(*found, NODE_REMOTE)) {
        payload_note_in_field(&graph->space, *found);
    }
    return true;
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

work_units cost_of_new_links(const space_state *space, const node *parent, size_t added) {
    return added * (links_are_in_long_array(space, parent) ? COST_ARRAY_LINK : 2 * COST_COLD);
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
        links_commit(&heap->graph.links, copy, links);
        mutator_charge_young(&heap->mutator, copy, cost_of_new_links(space, copy, links));
    }
    return links;
}

/* ---- The store buffer. */

/* The program has not read these headers, so fetching them all at once overlaps the cache misses. A prefetch
 * of NULL would cost a walk of the page tables, so the entry stands in for it. */
static void prefetch_nodes(store_batch batch) {
    for (const gengc_store_entry *store = batch.begin; store < batch.end; store++) {
        __builtin_prefetch(store->owner ? node_before(store->owner) : (const void *)store, 1);
        __builtin_prefetch(store->prev ? node_before(store->prev) : (const void *)store, 1);
        __builtin_prefetch(store->now ? node_before(store->now) : (const void *)store, 1);
    }
}

/* The field has its value already, so one that is refused is loose. */
static NEVER_INLINE node *find_buffered_value(gc_heap *heap, const void *value) {
    node *found = NULL;
    if (!field_value_argument(heap, "gc_store", NULL, value, &found) &&
        place_of(&heap->mutator, value).lies != IN_OTHER_HEAP) {
        graph_note_loose_field(&heap->graph);
    }
    return found;
}

ALWAYS_INLINE void apply_field(call_path path, const gengc_store_entry *store, bool is_counted,
                               replaced_child hold) {
    mutator_state *const mutator = path.mutator;
    node *now = NULL;
    node *prev = NULL;
    if (UNLIKELY(!find_object(path, store->now, &now)) && store->now &&
        !address_is_foreign(mutator->map, store->now)) {
        now = find_buffered_value(mutator->heap, store->now);
    }
    if (UNLIKELY(!find_object(path, store->prev, &prev)) && store->prev) {
        prev = field_child(&mutator->graph->space, store->prev);
        if (is_counted) {
            moves_note_replaced(&mutator->moves, store->prev, prev);
        }
        hold_readdress(mutator->graph, prev);
    }
    if (prev == now) {
        return;
    }
    if (prev && hold == SCOPE_TAKES_PREV) {
        scope_hold(&mutator->stacks, prev);
    }
    if (is_counted) {
        hold_change_field(mutator->graph, prev, now);
    }
}

/* Turning a long array of links into a set takes a while. One store of a batch may do that, and the others
 * change such arrays in place. */
static NEVER_INLINE void apply_blind_store_any(gc_heap *heap, const gengc_store_entry *store,
                                               replaced_child hold) {
    const call_path path = {&heap->mutator, TIER_ANY, false};
    graph_state *const graph = &heap->graph;
    node *const around = node_containing(&graph->payloads, store->owner);
    if (around && node_has(around, NODE_TYPED)) {
        const size_t offset =
            (uintptr_t)store->owner - (uintptr_t)payload_of(&graph->space, around) + store->offset;
        if (offset % sizeof(void *) == 0 && fields_include(around, offset / sizeof(void *))) {
            node_thaw(graph, around);
            apply_field((call_path){path.mutator, TIER_INLINE, false}, store, node_is_old(around), hold);
        }
        return;
    }
    const link_arguments change = {store->owner, store->prev, store->now};
    const bool had_long_array = around && links_are_in_long_array(&graph->space, around);
    if (!try_link(path, change, hold)) {
        store_link_locked(heap, change, hold);
    }
    if (had_long_array && !links_are_in_long_array(&graph->space, around)) {
        links_keep_arrays(&graph->links, true);
    }
}

/* How many blind stores have gone to each age. */
typedef struct {
    size_t to_young;
    size_t all;
} blind_tally;

ALWAYS_INLINE void apply_stores(gc_heap *heap, const gengc_store_entry *begin, const gengc_store_entry *end,
                                replaced_child hold, blind_tally *blind) {
    const call_path path = {&heap->mutator, TIER_INLINE, false};
    for (const gengc_store_entry *store = begin; store < end; store++) {
        node *const owner = node_before(store->owner);
        bool is_counted = true;
        if (store->owner) {
            const bool is_plain = is_plain_object(path, store->owner);
            is_counted = !is_plain || node_is_old(owner);
            blind->all++;
            blind->to_young += !is_counted;
            if (!is_plain || !node_has(owner, NODE_TYPED) || !gengc_shows_field(owner, store->offset)) {
                if (UNLIKELY(!is_plain || node_has(owner, NODE_TYPED) ||
                             !try_link_from(path, owner,
                                            (link_arguments){store->owner, store->prev, store->now}, hold))) {
                    apply_blind_store_any(heap, store, hold);
                }
                continue;
            }
        }
        apply_field(path, store, is_counted, hold);
    }
}

/* A declared field changes its counts at once, so its earlier changes in the link cache have to come first.
 */
NEVER_INLINE void stores_apply(gc_heap *heap) {
    store_buffer_state *const stores = &heap->mutator.stores;
    const bool was_full = stores->lent->next >= stores->lent->end;
    const store_batch batch = store_buffer_hand_over(stores);
    meter_record(&heap->graph.meter, WORK_UPKEEP, (size_t)(batch.end - batch.begin) * COST_WARM);
    prefetch_nodes(batch);
    if (heap->graph.usage.has_typed) {
        mutator_flush_links(&heap->mutator);
    }
    blind_tally blind = {0};
    apply_stores(heap, batch.begin, batch.in_scope, NOTHING_TAKES_PREV, &blind);
    apply_stores(heap, batch.in_scope, batch.end, SCOPE_TAKES_PREV, &blind);
    if (blind.all > 0) {
        store_buffer_judge(stores, blind.all - blind.to_young, blind.to_young);
    } else if (was_full) {
        store_buffer_offer(stores);
    }
    if (heap->graph.links.keeps_arrays) {
        mutator_flush_links(&heap->mutator);
        links_keep_arrays(&heap->graph.links, false);
    }
    /* Not every caller goes on to pay the collector. Without room, the next stores come to a tier that does.
     */
    if (heap->graph.meter.allowance < 0) {
        store_buffer_allow(stores, 0);
    }
}
