#include "collect/use_search.h"

#include "collect/statistics.h"

/* An object's note has a stamp, a mark and a tally. A new object's is 0, which has no search's stamp. */
enum { STAMP_SHIFT = 26, STAMPS = 63, NOTE_IS_MARKED = 1 << 25, TALLY_MASK = NOTE_IS_MARKED - 1 };

enum {
    WORDS_PER_UNIT = 16,
    /* A large object is read in steps of this many words. */
    WORDS_PER_STEP = 1024
};

static size_t owned_objects(const gc_heap *heap) {
    return (size_t)(heap->graph.usage.owned_objects > 0 ? heap->graph.usage.owned_objects : 0);
}

bool heap_has_owned(const gc_heap *heap) {
    return heap->ownership.hooks != NULL;
}

/* Their number stands for what they own outside the heap. Searches of a heap that only grows take as long
 * together as the last two. One that shrinks and grows again by turns is searched only after much allocation.
 */
bool use_search_is_due(use_search_state *search, const gc_heap *heap, uint64_t allocated) {
    enum { BYTES_PER_OBJECT_SEARCHED = 4096 };
    const size_t objects =
        excess(owned_objects(heap), heap->ownership.young.count + ownership_waiting(&heap->ownership));
    if (allocated - search->allocated >= search->living * BYTES_PER_OBJECT_SEARCHED) {
        search->living = min_size(search->living, objects);
    }
    const size_t growth = search->was_fruitless ? search->living : search->living / 2;
    return search->phase == SEARCH_IDLE ? objects >= search->living + max_size(growth, OWNED_PER_LOOK)
                                        : search->purpose == SEARCH_ALONE;
}

control_list use_search_take_found(use_search_state *search) {
    return control_list_take(&search->found);
}

void use_search_abandon(use_search_state *search, gc_heap *heap) {
    while (!id_stack_is_empty(&search->gray)) {
        id_stack_pop(&search->gray, &heap->graph.space);
    }
    ownership_unpin_all(&heap->ownership, use_search_take_found(search));
    search->scanned.bits = 0;
    search->scanned_words = 0;
    search->phase = SEARCH_IDLE;
}

/* ---- One object. */

/* The node is owned or tied. */
static uint32_t *note_of(const graph_state *graph, node *subject) {
    return node_is_owned(subject) ? &subject->links[OWNED_NOTE_LINK].bits : &tie_of_node(graph, subject)->note;
}

static bool is_unmarked(const use_search_state *search, uint32_t note) {
    return (note & ~(uint32_t)TALLY_MASK) == search->stamp << STAMP_SHIFT;
}

static void stamp(use_search_state *search, uint32_t *note) {
    if (*note >> STAMP_SHIFT != search->stamp) {
        *note = search->stamp << STAMP_SHIFT;
        search->unmarked++;
    }
}

/* Without memory, what it holds becomes a suspect. */
static void mark_living(use_search_state *search, graph_state *graph, node *subject, uint32_t *note) {
    *note |= NOTE_IS_MARKED;
    search->unmarked--;
    id_stack_push(&search->gray, &graph->space, id_of(subject));
}

/* Goes on with the uses in the object that is being scanned, which may have been freed since. */
static work_units follow_uses(use_search_state *search, graph_state *graph) {
    const bool is_node = id_is_node_cell(space_map(&graph->space), search->scanned) &&
                         cell_is_node(node_at(&graph->space, search->scanned));
    const gc_control *const control =
        is_node ? control_of_node(graph, node_at(&graph->space, search->scanned)) : NULL;
    use_scan scan = control ? use_scan_of(control) : (use_scan){0};
    const size_t left = excess((size_t)(scan.end - scan.next), search->scanned_words);
    const size_t words = min_size(left, WORDS_PER_STEP);
    work_units done = COST_WARM + words / WORDS_PER_UNIT;
    if (words > 0) {
        scan.next += search->scanned_words;
        scan.end = scan.next + words;
    }
    while (words > 0 && use_scan_next(&scan)) {
        node *const target = node_of_control(graph, scan.target);
        uint32_t *const note = target ? note_of(graph, target) : NULL;
        if (note && search->phase == SEARCH_TALLY) {
            stamp(search, note);
            *note += (*note & TALLY_MASK) < TALLY_MASK;
        } else if (note && is_unmarked(search, *note)) {
            mark_living(search, graph, target, note);
        }
        done += COST_COLD;
    }
    search->scanned_words = words < left ? search->scanned_words + words : 0;
    search->scanned.bits = words < left ? search->scanned.bits : 0;
    return done;
}

static void visit_object(use_search_state *search, graph_state *graph, node *subject, gc_control *control) {
    uint32_t *const note = note_of(graph, subject);
    const bool is_tied = !node_is_owned(subject);
    if (search->phase == SEARCH_TALLY) {
        stamp(search, note);
        search->scanned = id_of(subject);
    } else if (!is_unmarked(search, *note)) {
        return;
    } else if (search->phase == SEARCH_MARK) {
        if ((*note & TALLY_MASK) != control_uses(control) || !control_is_living(control) ||
            (is_tied && search->purpose == SEARCH_ALONE)) {
            mark_living(search, graph, subject, note);
        }
    } else if (control_is_living(control) && control_pin(control)) {
        search->has_found_tied |= is_tied;
        /* That was not the last weak, or else it leaks. */
        if (!control_list_add(&search->found, control)) {
            gengc_change_weaks(control, -1);
        }
    }
}

/* ---- The walk. It goes by rank, since blocks and chunks may come and go between two slices. */

static void enter_search_phase(use_search_state *search, search_phase next) {
    search->phase = next == SEARCH_GATHER && search->unmarked == 0 ? SEARCH_IDLE : next;
    search->rank = 0;
}

/* Visits the next cell, or passes over a block or chunk that has no owned object. */
static work_units walk_on(use_search_state *search, graph_state *graph) {
    const address_map_state *const map = space_map(&graph->space);
    const size_t chunk_rank = search->rank >> ID_CHUNK_SHIFT;
    if (chunk_rank == CHUNK_INDEXES) {
        enter_search_phase(search, search->phase == SEARCH_GATHER ? SEARCH_IDLE : search->phase + 1);
        return COST_WARM;
    }
    const uint64_t later_chunks = map->ranks_in_use[chunk_rank / 64] >> chunk_rank % 64;
    if (!(later_chunks & 1)) {
        search->rank = (uint64_t)(later_chunks ? chunk_rank + 1 : round_up(chunk_rank + 1, 64))
                       << ID_CHUNK_SHIFT;
        return 0;
    }
    const cell_id id = id_of_rank(map, (uint32_t)search->rank);
    node *const cell = node_at(&graph->space, id);
    block *const home = block_of(cell);
    const size_t offset = search->rank % BLOCK_GRANULES;
    const size_t step = class_size[class_at(map, id)] / GRANULE_SIZE;
    if (!id_is_node_cell(map, id) || !home->has_owned || offset + step > BLOCK_GRANULES) {
        search->rank += BLOCK_GRANULES - offset;
        return COST_WARM;
    }
    search->rank += step;
    gc_control *const control = cell_is_node(cell) ? control_of_node(graph, cell) : NULL;
    if (control) {
        visit_object(search, graph, cell, control);
    }
    return COST_WARM;
}

/* The young objects that are recorded will be found with the rest, as will the suspects that still wait. */
static void start_search(use_search_state *search, gc_heap *heap, search_purpose purpose) {
    use_search_abandon(search, heap);
    ownership_unpin_all(&heap->ownership, ownership_take_young(&heap->ownership));
    ownership_unpin_all(&heap->ownership, ownership_take_suspects(&heap->ownership));
    search->purpose = purpose;
    search->stamp = search->stamp % STAMPS + 1;
    search->unmarked = 0;
    search->has_found_tied = false;
    enter_search_phase(search, SEARCH_TALLY);
}

static void end_search(use_search_state *search, gc_heap *heap) {
    search->living = excess(owned_objects(heap), search->found.count);
    search->was_fruitless = search->found.count <= search->living / 32;
    search->allocated = statistics_allocated(heap);
    ownership_set_searched(&heap->ownership, true);
    if (!search->has_found_tied) {
        ownership_post_suspects(&heap->ownership, use_search_take_found(search));
    }
}

work_units use_search_advance(use_search_state *search, gc_heap *heap, search_purpose purpose,
                              work_units budget) {
    graph_state *const graph = &heap->graph;
    if (search->phase == SEARCH_IDLE || search->purpose != purpose) {
        start_search(search, heap, purpose);
    }
    work_units done = 0;
    while (done < budget && search->phase != SEARCH_IDLE) {
        if (!search->scanned.bits && !id_stack_is_empty(&search->gray)) {
            search->scanned = id_stack_pop(&search->gray, &graph->space);
        }
        done += search->scanned.bits ? follow_uses(search, graph) : walk_on(search, graph);
    }
    if (search->phase == SEARCH_IDLE) {
        end_search(search, heap);
    }
    meter_record(&graph->meter, WORK_MAJOR, done);
    return done;
}
