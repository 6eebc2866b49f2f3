#include "mutator/member.h"

/* Records that a member keeps: about what the young nodes of one minor have. */
static const size_t cached_records_max = 128 * KIB;
/* A root is taken for each gengc::ptr that is alive at once. */
enum { ROOTS_STOCKED = 64 };

void member_init(member_state *member, const mutator_state *heaps, parcel_state *parcels,
                 member_number number) {
    graph_state *const graph = heaps->graph;
    presence_init(&member->presence, &graph->epochs);
    member->number = number;
    member->young_state = NODE_PLAIN | (uint32_t)number << NODE_COUNT_SHIFT;
    member->parcels = parcels;
    member->links = (link_state){.space = &graph->space, .meter = &member->meter, .cache = &member->records};
    member->payloads =
        (payload_state){.space = &graph->space, .usage = &member->usage, .metadata = &graph->metadata};
    mutator_init_beside(&member->mutator, heaps, &member->published, &member->payloads, number);
}

static void add_figures(graph_state *graph, member_state *member) {
    usage_take_over(&graph->usage, &member->usage);
    links_take_over(&graph->links, &member->links);
}

member_state *mutator_act_for(mutator_state *heaps, member_state *member) {
    graph_state *const graph = heaps->graph;
    member_state *const previous = heaps->caller;
    if (previous) {
        /* What these roots want may be its young nodes. */
        roots_flush(&heaps->roots);
        stacks_give_back(&heaps->stacks, &previous->mutator.stacks);
    }
    mutator_set_caller(heaps, member);
    epochs_act_for(&graph->epochs, member ? &member->published : NULL);
    if (member) {
        stacks_borrow(&heaps->stacks, &member->mutator.stacks);
        add_figures(graph, member);
    }
    return previous;
}

void member_hand_over(member_state *member) {
    add_figures(member->mutator.graph, member);
    const parcel handed = {member->published.nodes, member->published.count,
                           link_cache_hand_over(&member->mutator.cache)};
    /* After a minor they are no longer listed there. */
    for (size_t i = 0; !member->needs_checkpoint && i < handed.published_count; i++) {
        member->handed_over.objects++;
        member->handed_over.bytes += node_cell_size(member->links.space, handed.published[i]);
    }
    node_vector_set_count(&member->published, 0);
    parcel_receive(member->parcels, handed, member->epoch);
}

void member_count_allocation(member_state *member) {
    const size_t spent = (size_t)(member->counted_budget - member->mutator.budget.bytes);
    member->counted_budget = member->mutator.budget.bytes;
    member->young_bytes += spent;
    member->report.allocated += spent;
    member->allocated_since_share += spent;
    sampler_pass(&member->mutator.sampler, spent);
}

member_report member_take_report(member_state *member) {
    member_count_allocation(member);
    const member_report taken = member->report;
    member->report.allocated = member->report.correction = member->report.minor_work = member->report.minors =
        0;
    return taken;
}

void member_note_share(member_state *member) {
    member->allocated_since_share = 0;
}

void member_note_checkpoint(member_state *member, epoch_number epoch) {
    member->epoch = epoch;
    member->young_bytes = 0;
    member->scope_ended = false;
    member->needs_checkpoint = false;
}

void member_note_minor(member_state *member, work_units work, nanoseconds length) {
    assert(member->report.minors < UNREPORTED_MINORS_MAX);
    member_count_allocation(member);
    member->young_bytes = 0;
    member->handed_over = (cell_tally){0};
    member->scope_ended = false;
    member->report.minor_work += work;
    member->report.minor_lengths[member->report.minors++] = length;
    member->needs_checkpoint = member->published.count > 0 || member->unreclaimed ||
                               !stack_has_no_new_holds(member->mutator.stacks.current);
    budget_note_newest(&member->mutator.budget, (extent){0});
}

void member_restock(member_state *member) {
    nursery_state *const nursery = &member->mutator.nursery;
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        if (member->survivors[class_index] > 0) {
            nursery_add_cells(nursery, class_index, member->survivors[class_index]);
            member->survivors[class_index] = 0;
        }
    }
    record_cache_trim(&member->records, member->links.space, cached_records_max);
    record_cache_refill(&member->records, member->links.space);
    if (member->lacks_roots) {
        member->lacks_roots = false;
        roots_stock(&member->mutator.roots, ROOTS_STOCKED);
    }
}

void member_park(member_state *member) {
    assert(member->published.count == 0 && !mutator_has_changes(&member->mutator));
    nursery_empty(&member->mutator.nursery, &(size_class){0}, WORK_UNBOUNDED);
    nursery_free_unused_arrays(&member->mutator.nursery);
    record_cache_trim(&member->records, member->links.space, 0);
    roots_free_unused(&member->mutator.roots, 0);
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        member->survivors[class_index] = 0;
    }
    member->epoch = 0;
}

void member_renew_budget(member_state *member) {
    const member_terms *const terms = &member->terms;
    member_count_allocation(member);
    const bool awaits_scope_end = member->young_bytes >= terms->at_scope_end;
    const size_t until_minor =
        excess(awaits_scope_end ? terms->forced : terms->at_scope_end, member->young_bytes);
    const size_t bytes = min_size(min_size(until_minor, member_room_before_sample(member)),
                                  excess(terms->until_report, member->allocated_since_share));
    const size_t margin =
        awaits_scope_end && !member->scope_ended ? OUTERMOST_LEAVE_IS_SLOW : EVERY_LEAVE_IS_FAST;
    member->counted_budget = member->scope_ended ? 0 : (ptrdiff_t)bytes;
    budget_grant(&member->mutator.budget,
                 (budget_state){.bytes = member->counted_budget,
                                .leave_margin = terms->leaves ? margin : EVERY_LEAVE_IS_SLOW});
}

/* When the stack has no entry that is newer than the last minor, most new objects have just died. */
void member_note_scope_end(member_state *member, const gc_stack *stack) {
    if (stack_is_counted(stack) && member->young_bytes >= member->terms.at_scope_end) {
        member->scope_ended = true;
        member_renew_budget(member);
    }
}

void member_set_terms(member_state *member, member_terms terms) {
    member->terms = terms;
    member->quick_size_limit = terms.allocates && !terms.keeps_labels ? SMALL_PAYLOAD_MAX + 1 : 0;
    mutator_keep_labels(&member->mutator, terms.keeps_labels);
    sampler_set_interval(&member->mutator.sampler, terms.sample_interval);
    link_cache_allow(&member->mutator.cache, terms.log_length);
    member_renew_budget(member);
}
