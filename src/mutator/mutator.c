#include "mutator/mutator.h"

/* These are never written. They are not const, so that they take no room in the library's file. */
static address_map_state no_addresses;
static gc_stack no_stack;

mutator_state no_mutator = {.map = &no_addresses, .stacks.current = &no_stack};

void mutator_init(mutator_state *mutator, gc_heap *heap, frame_state *frames, handle_state *handles) {
    graph_state *const graph = frames->graph;
    mutator->heap = heap;
    mutator->graph = graph;
    mutator->map = &graph->space.map;
    mutator->root = graph->root;
    nursery_init(&mutator->nursery, graph);
    roots_init(&mutator->roots, handles);
    fields_init(&mutator->fields, &mutator->roots);
    guards_init(&mutator->guards, graph);
    stacks_init(&mutator->stacks, frames);
    link_cache_init(&mutator->cache);
}
