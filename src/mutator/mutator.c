#include "mutator/mutator.h"

/* It is never written. It is not const, so that it takes no room in the library's file. */
static address_map_state no_addresses;

mutator_state no_mutator = {.exposed = {.scopes = &no_stack.scopes, .map = &no_addresses.exposed},
                            .nursery.exposed = &no_mutator.exposed,
                            .budget.left = &no_mutator.exposed.budget,
                            .stores.lent = &no_mutator.exposed.stores,
                            .map = &no_addresses,
                            .stacks.current = &no_stack};

static void use_map(mutator_state *mutator, const address_map_state *map) {
    mutator->map = map;
    mutator->exposed.map = &map->exposed;
}

void mutator_init(mutator_state *mutator, gc_heap *heap, graph_state *graph, handle_state *handles,
                  local_accounts *accounts, uint16_t number) {
    if (accounts) {
        accounts->links =
            (link_state){.space = &graph->space, .meter = &accounts->meter, .cache = &accounts->records};
        accounts->payloads =
            (payload_state){.space = &graph->space, .usage = &accounts->usage, .metadata = &graph->metadata};
    }
    mutator->heap = heap;
    mutator->graph = graph;
    mutator->root = graph->root;
    use_map(mutator, space_map(&graph->space));
    mutator->young_state = NODE_PLAIN | (uint32_t)number << NODE_COUNT_SHIFT;
    mutator->links = accounts ? &accounts->links : &graph->links;
    mutator->payloads = accounts ? &accounts->payloads : &graph->payloads;
    mutator->roots = (root_state){.graph = graph, .handles = handles, .owner = number};
    budget_init(&mutator->budget, &mutator->exposed.budget);
    stacks_expose(&mutator->stacks, &mutator->exposed.scopes);
    nursery_init(&mutator->nursery, &mutator->exposed, graph,
                 accounts ? &mutator->published : &graph->remembered);
    link_cache_init(&mutator->cache, &mutator->stores, &mutator->exposed.stores);
}

void mutator_grant(mutator_state *mutator, const grant *granted) {
    budget_grant(&mutator->budget, &granted->budget);
    meter_allow(mutator->links->meter, granted->undo_work);
    link_cache_allow(&mutator->cache, granted->link_cache_length);
    store_buffer_allow(&mutator->stores, granted->store_buffer_length);
    store_buffer_note_tail(&mutator->stores, (extent){0});
    mutator->checks_fields = granted->checks_fields;
    mutator->labels = granted->keeps_labels ? &mutator->graph->metadata : NULL;
    mutator->exposed.size_limit = granted->keeps_labels ? 0 : SMALL_PAYLOAD_MAX + 1;
}

void mutator_share(mutator_state *own, const sharing_hooks *hooks) {
    own->sharing = hooks;
    mutator_set_home(own, 0);
    owned_allow(&own->owned, (owned_terms){0});
    use_map(own, hooks ? &no_addresses : space_map(&own->graph->space));
    own->payloads = hooks ? NULL : &own->graph->payloads;
}

static void add_accounts_to_graph(mutator_state *thread) {
    roots_report_blanks_used(&thread->roots);
    owned_report(&thread->owned, &thread->graph->usage);
    usage_take_over(&thread->graph->usage, thread->payloads->usage);
    links_take_over(&thread->graph->links, thread->links);
}

mutator_state *mutator_act_for(mutator_state *own, mutator_state *caller) {
    mutator_state *const previous = own->caller;
    if (previous) {
        /* What these roots want may be young nodes of that thread's. */
        roots_flush(&own->roots);
        stacks_give_back(&own->stacks, &previous->stacks);
    }
    own->caller = caller;
    epochs_act_for(&own->graph->epochs, caller ? &caller->published : NULL);
    if (caller) {
        stacks_borrow(&own->stacks, &caller->stacks);
        add_accounts_to_graph(caller);
    }
    return previous;
}

static void hand_over_published(mutator_state *thread) {
    node_vector *const published = &thread->published;
    const size_t count = published->count;
    for (size_t i = thread->published_before_minor; i < count; i++) {
        tally_add(&thread->handed_over,
                  cells_of_class(1, node_class(&thread->graph->space, published->nodes[i])));
    }
    const cell_tally promoted = thread->lease.promoted.cells;
    tally_add(&thread->handed_over, (cell_tally){promoted.objects - thread->promoted_before_minor.objects,
                                                 promoted.bytes - thread->promoted_before_minor.bytes});
    thread->published_before_minor = 0;
    thread->promoted_before_minor = (cell_tally){0};
    lease_hand_over(&thread->lease, &thread->nursery);
    node_vector_set_count(published, 0);
    add_accounts_to_graph(thread);
    promote_all_published(thread->graph, published->nodes, count);
}

void mutator_flush_links(mutator_state *mutator) {
    const bool is_of_thread = mutator->links != &mutator->graph->links;
    if (is_of_thread) {
        hand_over_published(mutator);
    } else if (UNLIKELY(mutator->owned.terms.makes_parts || mutator->owned.objects)) {
        owned_report(&mutator->owned, &mutator->graph->usage);
    }
    if (link_cache_length(&mutator->cache) > 0) {
        link_log_apply(mutator->graph, link_cache_hand_over(&mutator->cache));
    }
}

void mutator_end_minor(mutator_state *mutator) {
    mutator->published_before_minor = mutator->published.count;
    mutator->promoted_before_minor = mutator->lease.promoted.cells;
    mutator->handed_over = (cell_tally){0};
    budget_restart(&mutator->budget, 0);
}

void mutator_charge_young(mutator_state *own, node *subject, work_units work) {
    if (node_is_old(subject)) {
        return;
    }
    if (!own->caller && own->exposed.budget.young_work < 0) {
        promote_early(own->graph, subject);
    } else {
        budget_charge_minor(&mutator_of_call(own)->budget, work);
    }
}

void mutator_charge_record(mutator_state *own, node *owner, work_units cost) {
    meter_charge(&own->graph->meter, cost);
    mutator_charge_young(own, owner, cost);
}

void mutator_charge_weak_record(mutator_state *own, node *owner, work_units cost) {
    if (own->caller) {
        node_admit(own->graph, owner);
    }
    mutator_charge_record(own, owner, cost);
}
