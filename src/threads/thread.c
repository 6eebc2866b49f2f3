#include "threads/thread.h"

/* The arrays of links that a thread keeps: about what the young nodes of one minor have. */
static const size_t cached_records_max = 128 * KIB;

_Thread_local thread_state *current_thread TLS_MODEL;

static void count_touched(thread_state *thread, size_t bytes) {
    pages_change_apart(&thread->mutator.graph->space.pages, thread->touched_bytes, bytes);
    thread->touched_bytes = bytes;
}

/* The struct does not start with a page, which adds one. */
static void note_link_cache_used(thread_state *thread) {
    const size_t bytes =
        (size_t)((const char *)thread->mutator.cache.next - (const char *)thread) + PAGE_BYTES;
    if (bytes > thread->touched_bytes) {
        count_touched(thread, round_up(bytes, PAGE_BYTES));
    }
}

void thread_end(thread_state *thread) {
    count_touched(thread, 0);
}

void thread_init(thread_state *thread, gc_heap *heap, thread_number number) {
    thread->handshake.open = &heap->graph.epochs.announced;
    mutator_init(&thread->mutator, heap, &heap->graph, &heap->handles, &thread->accounts, number);
    fields_init_roots(&thread->mutator.fields, &heap->root_table);
    /* Cells that share a page with another thread's are slower to use. A few threads can afford blocks of
     * their own for every size. */
    enum { FEW_THREADS = 8 };
    if (number <= FEW_THREADS) {
        nursery_claim_early(&thread->mutator.nursery);
    }
    note_link_cache_used(thread);
}

/* ---- The thread's minor. It publishes all that the new scope entries and changed roots reach, and frees the
 * other young nodes, since whatever else can hold a young node has published it already. It needs no lock.
 * Dead nodes that cannot be freed without the lock are chained on `unreclaimed`. */

static bool has_young(const thread_state *thread) {
    return nursery_new_cells(&thread->mutator.nursery).objects > 0;
}

/* The hand-over follows at once, so the children of typed nodes are not worth logging. */
ALWAYS_INLINE void publish_survivor(mutator_state *mutator, node *survivor) {
    node_publish(&mutator->graph->space, mutator_publisher(mutator, (log_room){0}), survivor);
}

static void publish_roots(mutator_state *mutator) {
    const gc_stack *const stack = mutator->stacks.current;
    for (size_t at = stack->scopes.watermark; at < stack->scopes.top; at++) {
        if (!stack_entry_is_marker(stack->scopes.entries[at])) {
            publish_survivor(mutator, cell_at(mutator->map, stack->scopes.entries[at]));
        }
    }
    for (const gc_handle *root = mutator->roots.changed; root; root = root->next_changed) {
        if (root->wanted) {
            publish_survivor(mutator, root->wanted);
        }
    }
}

static bool give_to_supply(mutator_state *mutator, remote_payload medium) {
    const space_state *const space = &mutator->graph->space;
    node *const header = medium_header_of(space, medium);
    cell_supply *const supply = &mutator->exposed.supplies[node_class(space, header)];
    if (!supply_has_room(supply)) {
        return false;
    }
    node_erase(header);
    supply_add(supply, header);
    return true;
}

static bool free_remote_payload(mutator_state *mutator, node *dead) {
    const remote_payload remote = *payload_stored_remote(dead);
    const bool is_freed =
        remote.is_medium ? give_to_supply(mutator, remote) : remote_give_to_stock(&mutator->nursery, remote);
    if (is_freed) {
        payload_forget(mutator->payloads, dead);
    }
    return is_freed;
}

/* Frees an array of links and a remote payload. Returns false if the node has anything else. */
static NEVER_INLINE bool free_attachments(mutator_state *mutator, node *dead) {
    if (!mutator->budget.terms.allocates ||
        node_has(dead, NODE_ATTACHMENTS & ~(NODE_SPILLED | NODE_REMOTE)) ||
        links_set(&mutator->graph->space, dead)) {
        return false;
    }
    if (node_has(dead, NODE_SPILLED)) {
        links_free_spill(mutator->links, dead);
    }
    return !node_has(dead, NODE_REMOTE) || free_remote_payload(mutator, dead);
}

/* A node that was published is still in its cell, since nothing frees it before its owner's next checkpoint
 * is over. The links of a dead young node hold nothing, so `links[0]` can serve the chain. */
static work_units sweep_supply(thread_state *thread, size_class class_index) {
    mutator_state *const mutator = &thread->mutator;
    const cell_supply *const supply = &mutator->exposed.supplies[class_index];
    const size_t new_nodes = supply_new_nodes(supply);
    /* A thread that may not allocate by itself may have a quarantine to go through. */
    const node_flags not_simply_dead =
        mutator->budget.terms.allocates ? NODE_OLD | NODE_ATTACHMENTS : ~(node_flags)0;
    node **const begin = supply->begin;
    node **dead_end = begin;
    for (node **cell = begin; cell < begin + new_nodes; cell++) {
        node *const young = *cell;
        if (UNLIKELY(node_has(young, not_simply_dead))) {
            if (node_is_old(young)) {
                continue;
            }
            if (!free_attachments(mutator, young)) {
                young->links[0] = id_of(thread->unreclaimed);
                thread->unreclaimed = young;
                continue;
            }
        }
        node_erase(young);
        *dead_end++ = young;
    }
    nursery_restart_supply(&mutator->nursery, class_index, (size_t)(dead_end - begin));
    const size_t survivors = new_nodes - (size_t)(dead_end - begin);
    thread->survivors[class_index] += (uint32_t)survivors;
    lease_want_cells(&mutator->lease, survivors * class_size[class_index]);
    return new_nodes / CELLS_PER_UNIT;
}

static size_t count_published(const mutator_state *mutator) {
    return mutator->published.count + mutator->lease.promoted.cells.objects;
}

static void run_minor(thread_state *thread) {
    mutator_state *const mutator = &thread->mutator;
    const size_t published = count_published(mutator);
    publish_roots(mutator);
    thread->unreported_work += (count_published(mutator) - published) * COST_WARM;
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        if (supply_new_nodes(&mutator->exposed.supplies[class_index]) > 0) {
            thread->unreported_work += sweep_supply(thread, class_index);
        }
    }
    mutator_end_minor(mutator);
    thread->needs_checkpoint = count_published(mutator) > 0 || thread->unreclaimed ||
                               !stack_has_no_new_holds(mutator->stacks.current);
}

static void reclaim_rest(thread_state *thread) {
    gc_heap *const heap = thread->mutator.heap;
    while (thread->unreclaimed) {
        node *const dead = thread->unreclaimed;
        thread->unreclaimed = dead->links[0].bits ? node_at(&heap->graph.space, dead->links[0]) : NULL;
        thread->finalizers_made += node_has(dead, NODE_DESTRUCTOR);
        if (reclaim_attachments(heap, dead, &thread->unreported_work)) {
            pool_give(&heap->graph.space, dead);
        }
    }
}

/* What only returned functions hold is not worth promoting. But a thread that lags has to make its checkpoint
 * before it drops a hold. */
static void end_locals_before_minor(thread_state *thread, bool lags) {
    mutator_state *const mutator = &thread->mutator;
    if (!lags && mutator->stacks.current == mutator->stacks.own) {
        interleave();
        fields_end_borrowed(&mutator->fields, __builtin_frame_address(0));
    }
}

/* The minor comes before the lock, so that those of different threads run side by side. */
bool thread_collect_and_renew(thread_state *thread) {
    budget_state *const budget = &thread->mutator.budget;
    if (!handshake_begin_fenced(&thread->handshake)) {
        return false;
    }
    const bool lags = thread->epoch != atomic_load_explicit(thread->handshake.open, memory_order_relaxed);
    if (budget->terms.runs_minors && !thread->needs_checkpoint &&
        thread->unreported_minors < UNREPORTED_MINORS_MAX &&
        (thread_minor_is_due(thread) || (lags && has_young(thread)))) {
        const nanoseconds started = clock_now();
        end_locals_before_minor(thread, lags);
        run_minor(thread);
        thread->minor_lengths[thread->unreported_minors++] = clock_now() - started;
    }
    const work_units freeing =
        lease_has_holds(&thread->mutator.lease)
            ? lease_free(&thread->mutator.lease, &thread->mutator.nursery, budget->terms.freeing_work)
            : 0;
    thread->unreported_freeing += freeing;
    const bool renews = (budget->left->bytes <= 0 || freeing > 0) && !lags && !thread_turn_is_due(thread);
    if (renews) {
        budget_renew(budget);
    }
    const bool has_budget = renews && budget->left->bytes > 0;
    handshake_end(&thread->handshake);
    return has_budget;
}

/* ---- Under the lock. */

/* In incremental mode every new node is old already, so a minor only restarts the supplies, and is not
 * counted. */
void thread_hand_over(thread_state *thread) {
    gc_heap *const heap = thread->mutator.heap;
    const uint64_t allocated = budget_allocated(&thread->mutator.budget);
    statistics_add_thread(heap, allocated - thread->reported_bytes, thread->minor_lengths,
                          is_incremental(heap) ? 0 : thread->unreported_minors);
    meter_record(&heap->graph.meter, WORK_MINOR, thread->unreported_work);
    meter_record(&heap->graph.meter, WORK_CLEANUP, thread->unreported_freeing);
    thread->reported_bytes = allocated;
    destructors_report_armings(&heap->finalizers.destructors, thread->unreported_armings);
    thread->unreported_minors = thread->unreported_work = thread->unreported_freeing =
        thread->unreported_armings = 0;
    ownership_gather_young(&heap->ownership, &thread->mutator.owned);
    note_link_cache_used(thread);
    mutator_flush_links(&thread->mutator);
    if (heap->graph.epochs.recalls_leases) {
        lease_end(&thread->mutator.lease, &heap->graph);
    }
}

void thread_tell_all_holds(thread_state *thread, cause why) {
    gc_heap *const heap = thread->mutator.heap;
    assert(thread == thread_of_call(heap));
    reclaim_rest(thread);
    const bool collects = has_young(thread) || why == CAUSE_GC_COLLECT_MINOR;
    const bool is_in_statistics = collects && !is_incremental(heap);
    if (is_in_statistics) {
        statistics_begin_collection(heap, A_MINOR, why);
    }
    if (collects) {
        run_minor(thread);
        reclaim_rest(thread);
    }
    /* Counting raises the watermark, and a scope whose marker is below that needs the lock to end. */
    if (!stack_has_no_new_holds(heap->mutator.stacks.current)) {
        stack_count_entries(&heap->mutator.stacks);
    }
    roots_flush(&thread->mutator.roots);
    roots_flush(&heap->mutator.roots);
    thread_hand_over(thread);
    if (is_in_statistics) {
        statistics_end_collection(heap, A_MINOR);
    }
}

static void admit_if_young(void *graph, node *subject) {
    if (!node_is_old(subject)) {
        node_admit(graph, subject);
    }
}

void thread_keep_all(thread_state *thread) {
    nursery_each_young(&thread->mutator.nursery, admit_if_young, thread->mutator.graph);
}

void thread_enter_epoch(thread_state *thread, epoch_number epoch) {
    thread->epoch = epoch;
    thread->needs_checkpoint = false;
    budget_restart(&thread->mutator.budget, 0);
}

/* Blocks supply the share of the cells that the lease has not. */
void thread_end_turn(thread_state *thread, size_t bytes_per_hold) {
    mutator_state *const mutator = &thread->mutator;
    size_t survived = 0;
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        survived += (size_t)thread->survivors[class_index] * class_size[class_index];
    }
    const size_t missing = min_size(lease_take_shortfall(&mutator->lease), survived);
    for (size_class class_index = 1; survived > 0 && class_index < CLASS_COUNT; class_index++) {
        const double share = (double)missing / (double)survived;
        nursery_add_cells(&mutator->nursery, class_index, (size_t)(thread->survivors[class_index] * share));
        thread->survivors[class_index] = 0;
    }
    /* The next minor is likely to leave as many. A half more keeps the last holds of an epoch from the lock.
     */
    lease_take_holds(&mutator->lease, mutator->graph,
                     (survived + survived / 2 + bytes_per_hold - 1) / bytes_per_hold);
    thread->spent_at_turn = budget_spent(&mutator->budget);
    record_cache_trim(&thread->accounts.records, &thread->mutator.graph->space, cached_records_max);
}

void thread_park(thread_state *thread) {
    mutator_state *const mutator = &thread->mutator;
    assert(count_published(mutator) == 0 && !mutator_has_changes(mutator));
    lease_end(&mutator->lease, mutator->graph);
    handshake_request_stop(&thread->handshake);
    nursery_empty(&mutator->nursery, &(size_class){0}, WORK_UNBOUNDED);
    nursery_free_unused_arrays(&mutator->nursery);
    record_cache_trim(&thread->accounts.records, &mutator->graph->space, 0);
    fields_give_back(&mutator->fields);
    roots_stock_blanks(&mutator->roots, 0);
    roots_free_unused(&mutator->roots, 0);
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        thread->survivors[class_index] = 0;
    }
    thread->epoch = 0;
}
