#include "collect/cycle.h"

/* An old node is never in the remembered set, so that flag is free to say that its holds are suspended. */
enum { NODE_SUSPENDED = NODE_REMEMBERED };

/* Enough for a cycle of a dozen links. Most searches lead into the living heap, and use all that they get. */
enum { SHORT_SEARCH = 128 };

typedef void held_visitor(void *context, node *held, uint64_t times);

/* A key holds the values of its ephemerons, in the sense that they do not outlive it. */
ALWAYS_INLINE void each_held(const gc_heap *heap, const node *holder, held_visitor *visit, void *context) {
    FOR_EACH_CHILD (child, &heap->graph.space, holder, CHILDREN_ANY) {
        visit(context, child.target, child.times);
    }
    const watch *const as_key = watch_of(&heap->weak, holder, WATCH_KEY);
    for (list_link *link = as_key ? as_key->entries.first : NULL; link; link = link->next) {
        const ephemeron *const pair = ephemeron_of(weak_entry_in_watch(link));
        if (pair->is_counted) {
            visit(context, pair->value, 1);
        }
    }
}

static void suspend_hold(void *search, node *held, uint64_t times) {
    (void)search;
    count_suspend(held, times);
}

static void resume_hold(void *search, node *held, uint64_t times) {
    (void)search;
    count_resume(held, times);
}

static work_units cost_of_entering(const gc_heap *heap, const node *holder) {
    const watch *const as_key = watch_of(&heap->weak, holder, WATCH_KEY);
    return COST_WARM + trial_cost_of_links(&heap->graph.space, holder) +
           (as_key ? as_key->entry_count * COST_TABLE : 0);
}

/* The links of a young or pending node are in no count, so the search stops there. */
void cycle_search_add(cycle_search *search, node *start) {
    if (!node_is_promoted(start) || node_has(start, NODE_SUSPENDED) || node_count_is_stuck(start)) {
        return;
    }
    if (node_has(start, NODE_TYPED) &&
        (!search->hears_every_store || graph_has_loose_fields(&search->heap->graph))) {
        return;
    }
    const work_units cost = cost_of_entering(search->heap, start);
    if (search->count < search->capacity && search->work + cost <= search->budget) {
        search->work += cost;
        search->found[search->count++] = id_of(start);
        node_set(start, NODE_SUSPENDED);
        each_held(search->heap, start, suspend_hold, search);
    }
}

static void add_held(void *search, node *held, uint64_t times) {
    (void)times;
    cycle_search_add(search, held);
}

/* Nodes that turn out to live are listed behind all that were found, until their holds have been resumed. */
static void note_if_alive(cycle_search *search, node *subject) {
    if (node_is_promoted(subject) && node_has(subject, NODE_SUSPENDED) && node_is_counted(subject)) {
        node_clear(subject, NODE_SUSPENDED);
        search->found[search->count++] = id_of(subject);
    }
}

static void resume_and_note(void *search, node *held, uint64_t times) {
    count_resume(held, times);
    note_if_alive(search, held);
}

static node *found_at(const cycle_search *search, size_t index) {
    return node_at(&search->heap->graph.space, search->found[index]);
}

void cycle_search_finish(cycle_search *search) {
    for (size_t at = 0; at < search->count; at++) {
        each_held(search->heap, found_at(search, at), add_held, search);
    }
    const size_t searched = search->count;
    for (size_t at = 0; at < searched; at++) {
        note_if_alive(search, found_at(search, at));
    }
    for (size_t at = searched; at < search->count; at++) {
        each_held(search->heap, found_at(search, at), resume_and_note, search);
    }
    search->count = 0;
    for (size_t at = 0; at < searched; at++) {
        node *const dead = found_at(search, at);
        if (node_has(dead, NODE_SUSPENDED)) {
            node_clear(dead, NODE_SUSPENDED);
            each_held(search->heap, dead, resume_hold, search);
            search->found[search->count++] = id_of(dead);
        }
    }
}

/* The nodes near a suspect, and for each a bit for those of them that it holds. */
enum { NEIGHBOURS_MAX = 32 };

typedef struct {
    const gc_heap *heap;
    work_units work;
    size_t count;
    size_t reading;
    const node *nodes[NEIGHBOURS_MAX];
    uint64_t holds_from_within[NEIGHBOURS_MAX];
    uint32_t held[NEIGHBOURS_MAX];
} neighbourhood;

static void add_neighbour(void *context, node *held, uint64_t times) {
    neighbourhood *const near = context;
    size_t at = 0;
    while (at < near->count && near->nodes[at] != held) {
        at++;
    }
    if (at == near->count) {
        const bool is_counted = node_is_promoted(held) && !node_count_is_stuck(held);
        const work_units cost = is_counted ? cost_of_entering(near->heap, held) : WORK_UNBOUNDED;
        if (at == NEIGHBOURS_MAX || near->work + cost > SHORT_SEARCH) {
            return;
        }
        near->work += cost;
        near->nodes[near->count++] = held;
    }
    near->holds_from_within[at] += times;
    near->held[near->reading] |= (uint32_t)(times > 0) << at;
}

static bool has_dead_neighbours(gc_heap *heap, node *suspect) {
    neighbourhood near = {.heap = heap};
    for (add_neighbour(&near, suspect, 0); near.reading < near.count; near.reading++) {
        each_held(heap, near.nodes[near.reading], add_neighbour, &near);
    }
    meter_record(&heap->graph.meter, WORK_UPKEEP, near.work);
    uint32_t alive = 0;
    for (uint32_t before = 1; alive != before;) {
        before = alive;
        for (size_t at = 0; at < near.count; at++) {
            if (alive >> at & 1 || node_count(near.nodes[at]) != near.holds_from_within[at]) {
                alive |= 1U << at | near.held[at];
            }
        }
    }
    return count_bits(alive) < near.count;
}

/* The cell of a suspect that has been freed may be a thread's young node by now, or a sole one that a thread
 * is about to free. The acquire pairs with the release of publication. */
static bool may_start_search(const node *cell) {
    const uint32_t state = node_state_acquire(cell);
    return (state & (NODE_OLD | NODE_PENDING | NODE_SOLE)) == NODE_OLD && state >= NODE_COUNT_ONE;
}

/* During a major a suspect may be garbage whose children have been swept. */
bool suspects_show_dead_cycle(gc_heap *heap) {
    const graph_state *const graph = &heap->graph;
    const size_t known =
        major_is_under_way(&graph->marks) ? 0 : min_size(graph->candidates.suspects, KNOWN_SUSPECTS_MAX);
    for (size_t i = 0; i < known; i++) {
        const cell_id id = graph->candidates.suspected[i];
        if (id_is_node_cell(space_map(&graph->space), id) && may_start_search(node_at(&graph->space, id)) &&
            has_dead_neighbours(heap, node_at(&graph->space, id))) {
            return true;
        }
    }
    return false;
}

/* The marker may have yet to shade the values that the key held in the snapshot. */
static work_units clear_key(weak_state *weak, const node *dead) {
    watch *const as_key = watch_of(weak, dead, WATCH_KEY);
    for (list_link *link = as_key ? as_key->entries.first : NULL; link; link = link->next) {
        marks_barrier(&weak->graph->marks, ephemeron_of(weak_entry_in_watch(link))->value);
    }
    return watch_kill(weak, as_key);
}

/* A key stays while a finalizer may still look it up. */
static work_units clear_weak_entries(const cycle_search *search) {
    weak_state *const weak = &search->heap->weak;
    bool keeps_keys = false;
    work_units done = 0;
    for (size_t at = 0; at < search->count; at++) {
        done += watch_kill(weak, watch_of(weak, found_at(search, at), WATCH_VALUE));
        keeps_keys |= node_has(found_at(search, at), NODE_FINALIZER);
    }
    for (size_t at = 0; at < search->count && !keeps_keys; at++) {
        done += clear_key(weak, found_at(search, at));
    }
    return done;
}

/* The first search of each call may be a long one, which finds out how long the others have to be. */
size_t weak_trial_advance(weak_trial *progress, gc_heap *heap, cycle_search room) {
    const work_units longest = room.budget / 2;
    work_units done = 2 * young_holds_lend(heap);
    size_t dead = 0;
    for (bool is_first = true; progress->kind < WATCH_KINDS && (is_first || done < room.budget);
         is_first = false) {
        const table_entry *const next = table_next(&heap->weak.by_target[progress->kind], progress->cursor);
        progress->cursor = next ? next->key : 0;
        progress->kind += !next;
        if (next) {
            cycle_search search = room;
            search.budget = is_first ? longest : min_size(SHORT_SEARCH + progress->search_budget, longest);
            cycle_search_add(&search, ((const watch *)next->value.pointer)->target);
            cycle_search_finish(&search);
            done += COST_TABLE + search.work + clear_weak_entries(&search);
            dead += search.count;
            progress->search_budget = max_size(progress->search_budget, search.count * 2 * COST_TABLE);
        }
    }
    young_holds_return(heap);
    meter_record(&heap->graph.meter, WORK_CLEANUP, done);
    return dead;
}
