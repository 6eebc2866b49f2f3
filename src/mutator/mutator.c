#include "mutator/mutator.h"

/* It is never written. It is not const, so that it takes no room in the library's file. */
static address_map_state no_addresses;

mutator_state no_mutator = {.map = &no_addresses, .stacks.current = &no_stack};

void mutator_init(mutator_state *mutator, gc_heap *heap, graph_state *graph, frame_state *frames,
                  handle_state *handles) {
    mutator->heap = heap;
    mutator->graph = graph;
    mutator_share(mutator, NULL);
    mutator->root = graph->root;
    nursery_init(&mutator->nursery, graph, &graph->remembered);
    mutator->roots = (root_state){.graph = graph, .handles = handles};
    stacks_init(&mutator->stacks, graph, frames);
    store_buffer_init(&mutator->stores);
    link_cache_init(&mutator->cache);
}

void mutator_init_beside(mutator_state *mutator, const mutator_state *heaps, node_vector *published,
                         payload_state *payloads, uint16_t number) {
    graph_state *const graph = heaps->graph;
    mutator->heap = heaps->heap;
    mutator->graph = graph;
    mutator->map = space_map(&graph->space);
    mutator->payloads = payloads;
    mutator->root = graph->root;
    nursery_init(&mutator->nursery, graph, published);
    mutator->roots = (root_state){.graph = graph, .handles = heaps->roots.handles, .owner = number};
    link_cache_init(&mutator->cache);
}

static void limit_fast_path(mutator_state *mutator) {
    mutator->quick_size_limit = mutator->sharing || mutator->labels ? 0 : SMALL_PAYLOAD_MAX + 1;
}

void mutator_keep_labels(mutator_state *mutator, bool keeps) {
    mutator->labels = keeps ? &mutator->graph->metadata : NULL;
    limit_fast_path(mutator);
}

void mutator_share(mutator_state *mutator, const sharing_hooks *hooks) {
    mutator->sharing = hooks;
    limit_fast_path(mutator);
    mutator->map = hooks ? &no_addresses : space_map(&mutator->graph->space);
    mutator->payloads = hooks ? NULL : &mutator->graph->payloads;
}
