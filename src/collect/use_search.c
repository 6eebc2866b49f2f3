#include "collect/use_search.h"

#include "collect/statistics.h"

#include <stdlib.h>

/* An object's note has two flags and a tally. One that is made in the cell of another inherits that, which
 * can only put it off to the next search, or make it a suspect. */
enum { NOTE_IS_VISITED = 1 << 30, NOTE_IS_MARKED = 1 << 29, TALLY_MASK = NOTE_IS_MARKED - 1 };

enum {
    WORDS_PER_UNIT = 16,
    /* A large object is read in steps of this many words. */
    WORDS_PER_STEP = 1024
};

static size_t owned_objects(const gc_heap *heap) {
    return (size_t)(heap->graph.usage.owned_objects > 0 ? heap->graph.usage.owned_objects : 0);
}

/* Their number stands for what they own outside the heap. Where little is found, the next major's search
 * comes first, which is at twice the bytes. One that shrinks and grows again by turns is searched only after
 * much allocation.
 */
bool use_search_is_due(use_search_state *search, const gc_heap *heap, uint64_t allocated) {
    enum { BYTES_PER_OBJECT_SEARCHED = 4096 };
    const size_t objects =
        excess(owned_objects(heap), heap->ownership.young.count + ownership_waiting(&heap->ownership) +
                                        ownership_taken(&heap->ownership));
    if (allocated - search->allocated >= search->living * BYTES_PER_OBJECT_SEARCHED) {
        search->living = min_size(search->living, objects);
    }
    const size_t growth = search->was_fruitless ? search->living + search->living / 4 : search->living / 2;
    return search->phase == SEARCH_IDLE ? objects >= search->living + max_size(growth, OWNED_PER_LOOK)
                                        : use_search_is_under_way(search);
}

control_list use_search_hand_over(use_search_state *search) {
    search->phase = SEARCH_IDLE;
    return control_list_take(&search->found);
}

static void free_notes(use_search_state *search) {
    while (search->noted_blocks > 0) {
        free(search->notes[--search->noted_blocks]);
    }
    free((void *)search->notes);
    search->notes = NULL;
}

void use_search_abandon(use_search_state *search, gc_heap *heap) {
    while (!id_stack_is_empty(&search->gray)) {
        id_stack_pop(&search->gray, &heap->graph.space);
    }
    ownership_unpin_all(&heap->ownership, use_search_hand_over(search));
    free_notes(search);
    search->scanned.bits = 0;
    search->scanned_words = 0;
}

/* ---- One object. */

static NEVER_INLINE uint32_t *add_notes(use_search_state *search, size_t block_rank) {
    KEEP_ERRNO;
    if (block_rank >= search->noted_blocks) {
        const size_t count = 2 * round_up(block_rank + 1, CHUNK_BLOCKS);
        uint32_t **const larger = realloc((void *)search->notes, count * sizeof *larger);
        if (!larger) {
            return NULL;
        }
        for (search->notes = larger; search->noted_blocks < count;) {
            larger[search->noted_blocks++] = NULL;
        }
    }
    return search->notes[block_rank] = calloc(BLOCK_CELLS_MAX, sizeof(uint32_t));
}

/* NULL without memory, and the object then lives. No two cells start in the same pair of granules. */
ALWAYS_INLINE uint32_t *note_of(use_search_state *search, const space_state *space,
                                const gc_control *control) {
    const uint32_t rank = rank_of(space_map(space), id_of(control));
    const size_t block_rank = rank >> ID_BLOCK_SHIFT;
    uint32_t *notes = block_rank < search->noted_blocks ? search->notes[block_rank] : NULL;
    notes = LIKELY(notes) ? notes : add_notes(search, block_rank);
    return notes ? &notes[rank % BLOCK_GRANULES / 2] : NULL;
}

static bool is_unmarked(const uint32_t *note) {
    return note && (*note & ~(uint32_t)TALLY_MASK) == NOTE_IS_VISITED;
}

/* Without memory, what it holds becomes a suspect. */
static void mark_living(use_search_state *search, space_state *space, const gc_control *control,
                        uint32_t *note) {
    *note |= NOTE_IS_MARKED;
    search->unmarked--;
    id_stack_push(&search->gray, space, id_of(control));
}

/* Goes on with the uses in the object that is being scanned, which may have been freed since. */
static work_units follow_uses(use_search_state *search, space_state *space) {
    const gc_control *const control = control_at(space, address_of(space_map(space), search->scanned));
    use_scan scan = control ? use_scan_of(control) : (use_scan){0};
    const size_t left = excess((size_t)(scan.end - scan.next), search->scanned_words);
    const size_t words = min_size(left, WORDS_PER_STEP);
    work_units done = COST_WARM + words / WORDS_PER_UNIT;
    if (words > 0) {
        scan.next += search->scanned_words;
        scan.end = scan.next + words;
    }
    while (words > 0 && use_scan_next(&scan)) {
        const gc_control *const target = (const gc_control *)scan.target;
        uint32_t *const note =
            address_is_node(space_map(space), scan.target) ? note_of(search, space, target) : NULL;
        if (note && search->phase == SEARCH_TALLY) {
            *note += (*note & TALLY_MASK) < TALLY_MASK;
        } else if (is_unmarked(note)) {
            mark_living(search, space, target, note);
        }
        done += COST_COLD;
    }
    search->scanned_words = words < left ? search->scanned_words + words : 0;
    search->scanned.bits = words < left ? search->scanned.bits : 0;
    return done;
}

static void visit_object(use_search_state *search, space_state *space, gc_control *control) {
    uint32_t *const note = note_of(search, space, control);
    const bool is_tied = control_has(control, GENGC_TIED);
    if (note && search->phase == SEARCH_TALLY) {
        *note |= NOTE_IS_VISITED;
        search->unmarked++;
        search->scanned = id_of(control_has(control, GENGC_HAS_USES) ? control : NULL);
    } else if (!is_unmarked(note)) {
        return;
    } else if (search->phase == SEARCH_MARK) {
        if ((*note & TALLY_MASK) != control_uses(control) || !control_is_living(control) ||
            (is_tied && search->purpose == SEARCH_ALONE)) {
            mark_living(search, space, control, note);
        }
    } else if (control_is_living(control) && control_list_pin(&search->found, control)) {
        search->has_found_tied |= is_tied;
    }
}

/* ---- The walk. It goes by rank, since blocks and chunks may come and go between two slices. */

static void enter_search_phase(use_search_state *search, search_phase next) {
    search->phase = next == SEARCH_GATHER && search->unmarked == 0 ? SEARCH_ENDED : next;
    search->rank = 0;
}

/* Visits the next cell, or passes over a block or chunk that has no owned object. */
static work_units walk_on(use_search_state *search, graph_state *graph) {
    const address_map_state *const map = space_map(&graph->space);
    const size_t chunk_rank = search->rank >> ID_CHUNK_SHIFT;
    if (chunk_rank == CHUNK_INDEXES) {
        enter_search_phase(search, search->phase + 1);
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
    if (node_is_owned(cell)) {
        visit_object(search, &graph->space, node_as_control(cell));
    }
    return COST_WARM;
}

/* The young objects that are recorded will be found with the rest, as will the suspects that still wait. */
static void start_search(use_search_state *search, gc_heap *heap, search_purpose purpose) {
    use_search_abandon(search, heap);
    ownership_unpin_all(&heap->ownership, ownership_take_young(&heap->ownership));
    ownership_unpin_all(&heap->ownership, ownership_take_suspects(&heap->ownership));
    search->purpose = purpose;
    search->unmarked = 0;
    search->has_found_tied = false;
    enter_search_phase(search, SEARCH_TALLY);
}

static void end_search(use_search_state *search, gc_heap *heap) {
    free_notes(search);
    search->living =
        excess(owned_objects(heap), max_size(search->found.count, ownership_taken(&heap->ownership)));
    search->was_fruitless = search->found.count <= search->living / 32;
    search->allocated = statistics_allocated(heap);
    ownership_set_searched(&heap->ownership, true);
    if (!search->has_found_tied) {
        ownership_post_suspects(&heap->ownership, control_list_take(&search->found));
    }
    if (search->purpose == SEARCH_ALONE) {
        ownership_unpin_all(&heap->ownership, use_search_hand_over(search));
    }
}

work_units use_search_advance(use_search_state *search, gc_heap *heap, search_purpose purpose,
                              work_units budget) {
    graph_state *const graph = &heap->graph;
    if (search->phase == SEARCH_IDLE || (search->purpose == SEARCH_ALONE && purpose == SEARCH_FOR_MAJOR)) {
        start_search(search, heap, purpose);
    }
    work_units done = 0;
    while (done < budget && use_search_is_under_way(search)) {
        if (!search->scanned.bits && !id_stack_is_empty(&search->gray)) {
            search->scanned = id_stack_pop(&search->gray, &graph->space);
        }
        done += search->scanned.bits ? follow_uses(search, &graph->space) : walk_on(search, graph);
        if (search->phase == SEARCH_ENDED) {
            end_search(search, heap);
        }
    }
    meter_record(&graph->meter, WORK_MAJOR, done);
    return done;
}
