/* It draws a use graph that also has the uses in the blocks which objects own. A cycle with such an edge, and
 * with no use from outside, is a leak. */
#include "inspect/leaks.h"

#include "inspect/foreign.h"

#include <stdlib.h>

typedef struct {
    uintptr_t block;
    const char *container; /* the outermost one */
} owned_block;

typedef struct {
    space_state *space;
    foreign_reader reader;
    table containers; /* by the address of each block that has been met, and of each use in one */
    owned_block *waiting;
    size_t count;
    size_t capacity;
    const char *outermost;
} hidden_search;

/* False if it was known. */
static bool note_address(hidden_search *search, uintptr_t address, const char *container) {
    table_value *const known = table_insert(search->space, &search->containers, key_of_number(address));
    const bool is_new = known && !known->pointer;
    if (is_new) {
        known->pointer = (void *)(uintptr_t)container;
    }
    return is_new;
}

/* A block is noted one byte past its start, where no use can lie. */
static void add_block(void *context, uintptr_t start, const char *container) {
    hidden_search *const search = context;
    owned_block *const waiting =
        array_with_room(search->waiting, search->count, &search->capacity, sizeof *waiting);
    search->waiting = waiting ? waiting : search->waiting;
    if (waiting && note_address(search, start + 1, container)) {
        waiting[search->count++] = (owned_block){start, search->outermost ? search->outermost : container};
    }
}

/* The object of gengc::adopt starts with the pointer that it owns. */
static void add_blocks_of(hidden_search *search, const gc_control *control) {
    const extent bytes = control_extent(control);
    const foreign_copy object = foreign_read(&search->reader, (uintptr_t)bytes.address, bytes.capacity);
    search->outermost = NULL;
    foreign_each_block(&search->reader, object, (block_visitor){add_block, search});
    if (object.count > 0 && strstr(control_class(control)->label, "adopted<std::default_delete<")) {
        add_block(search, object.words[0], "pointer to what `new` has made");
    }
    free(object.words);
}

static bool add_hidden_uses(void *context, use_graph *graph, const gc_control *holder) {
    hidden_search *const search = context;
    bool has_memory = true;
    if (control_has(holder, GENGC_HAS_USES)) {
        add_blocks_of(search, holder);
    }
    while (search->count > 0) {
        const owned_block next = search->waiting[--search->count];
        const foreign_copy bytes =
            foreign_read(&search->reader, next.block, foreign_block_size(&search->reader, next.block));
        for (size_t i = 0; i < bytes.count; i++) {
            gc_use *const use = (gc_use *)next.block + i;
            const uintptr_t target = (bytes.words[i] - gengc_key_of(use)) & ~(uintptr_t)GENGC_USE_OF_PART;
            if (use_graph_find(graph, (const gc_control *)target) != NO_MEMBER &&
                note_address(search, (uintptr_t)use, next.container)) {
                has_memory &= use_graph_add_edge(graph, &(use_scan){.use = use, .target = target});
            }
        }
        search->outermost = next.container;
        foreign_each_block(&search->reader, bytes, (block_visitor){add_block, search});
        free(bytes.words);
    }
    return has_memory;
}

/* The container of a use that leads from the member round its own component, or NULL. */
static const char *hidden_way_round(const hidden_search *search, const use_graph *graph,
                                    const use_member *member, const gc_control **target) {
    for (size_t at = member->first_edge; at < member[1].first_edge; at++) {
        const use_member *const next = &graph->members[graph->edges[at].target];
        const char *const container =
            table_get(&search->containers, key_of_number((uintptr_t)graph->edges[at].use)).pointer;
        if (container && next->component == member->component) {
            *target = next->control;
            return container;
        }
    }
    return NULL;
}

static size_t report_components(gc_heap *heap, const hidden_search *search, const use_graph *graph,
                                const char *call, bool only_new) {
    size_t reported = 0;
    member_index done = NO_MEMBER;
    for (size_t at = 0; at < graph->queued; at++) {
        const use_member *const member = &graph->members[graph->queue[at]];
        const gc_control *target = NULL;
        const char *const container = hidden_way_round(search, graph, member, &target);
        node *const holder = control_as_node(member->control);
        if (!container) {
            continue;
        }
        if (member->component != done &&
            !(only_new && note_find(&heap->graph.metadata, holder, NOTE_LEAKED))) {
            reported++;
            report(&heap->graph.errors, GC_ERR_VERIFY, call,
                   "leaked cycle: %.200s (%p) holds %.200s (%p) through a %s, where the collector cannot see "
                   "it: "
                   "use gengc::function, gengc's containers and gengc::make, or a gengc::weak",
                   control_class(member->control)->label, gengc_object_of(member->control),
                   control_class(target)->label, gengc_object_of(target), container);
        }
        note_set_number(&heap->graph.metadata, holder, NOTE_LEAKED, 1);
        done = member->component;
    }
    return reported;
}

size_t leaks_report(gc_heap *heap, const char *call, bool only_new) {
    NO_CANCELLATION;
    hidden_search search = {.space = &heap->graph.space};
    size_t reported = 0;
    if (foreign_open(&search.reader)) {
        const control_list living = ties_pin_living(&heap->ties);
        use_graph graph = use_graph_with(living, (use_finder){add_hidden_uses, &search});
        use_graph_reach_living(&graph);
        use_graph_order(&graph);
        reported = report_components(heap, &search, &graph, call, only_new);
        use_graph_free(&graph);
        ownership_unpin_all(&heap->ownership, living);
    }
    foreign_close(&search.reader);
    table_clear(search.space, &search.containers);
    free(search.waiting);
    return reported;
}
