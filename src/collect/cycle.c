#include "collect/cycle.h"

/* An old node is never in the remembered set, so that flag is free to say that its holds are suspended. */
enum { NODE_SUSPENDED = NODE_REMEMBERED };

/* Enough for a cycle of a dozen links. Most searches lead into the living heap, and use all that they get. */
enum { SHORT_SEARCH = 128 };

typedef void held_visitor(cycle_search *search, node *held, uint64_t times);

/* A key holds the values of its ephemerons, in the sense that they do not outlive it. */
ALWAYS_INLINE void each_held(cycle_search *search, const node *holder, held_visitor *visit) {
    FOR_EACH_CHILD (child, &search->heap->graph.space, holder, CHILDREN_ANY) {
        visit(search, child.target, child.times);
    }
    const watch *const as_key = watch_of(&search->heap->weak, holder, WATCH_KEY);
    for (list_link *link = as_key ? as_key->entries.first : NULL; link; link = link->next) {
        const ephemeron *const pair = ephemeron_of(weak_entry_in_watch(link));
        if (pair->is_counted) {
            visit(search, pair->value, 1);
        }
    }
}

static void suspend_hold(cycle_search *search, node *held, uint64_t times) {
    (void)search;
    count_suspend(held, times);
}

static void resume_hold(cycle_search *search, node *held, uint64_t times) {
    (void)search;
    count_resume(held, times);
}

/* The links of a young or pending node are in no count, so the search stops there. */
void cycle_search_add(cycle_search *search, node *start) {
    if (!node_is_promoted(start) || node_has(start, NODE_SUSPENDED) || node_count_is_stuck(start)) {
        return;
    }
    const watch *const as_key = watch_of(&search->heap->weak, start, WATCH_KEY);
    const work_units cost = COST_WARM + trial_cost_of_links(&search->heap->graph.space, start) +
                            (as_key ? as_key->entry_count * COST_TABLE : 0);
    if (search->count < search->capacity && search->work + cost <= search->budget) {
        search->work += cost;
        search->found[search->count++] = id_of(start);
        node_set(start, NODE_SUSPENDED);
        each_held(search, start, suspend_hold);
    }
}

static void add_held(cycle_search *search, node *held, uint64_t times) {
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

static void resume_and_note(cycle_search *search, node *held, uint64_t times) {
    count_resume(held, times);
    note_if_alive(search, held);
}

static node *found_at(const cycle_search *search, size_t index) {
    return node_at(&search->heap->graph.space, search->found[index]);
}

void cycle_search_finish(cycle_search *search) {
    for (size_t at = 0; at < search->count; at++) {
        each_held(search, found_at(search, at), add_held);
    }
    const size_t searched = search->count;
    for (size_t at = 0; at < searched; at++) {
        note_if_alive(search, found_at(search, at));
    }
    for (size_t at = searched; at < search->count; at++) {
        each_held(search, found_at(search, at), resume_and_note);
    }
    search->count = 0;
    for (size_t at = 0; at < searched; at++) {
        node *const dead = found_at(search, at);
        if (node_has(dead, NODE_SUSPENDED)) {
            node_clear(dead, NODE_SUSPENDED);
            each_held(search, dead, resume_hold);
            search->found[search->count++] = id_of(dead);
        }
    }
}

/* During a major a suspect may be garbage whose children have been swept. */
bool suspects_show_dead_cycle(gc_heap *heap) {
    enum { CAPACITY = 32 };
    graph_state *const graph = &heap->graph;
    const size_t known =
        major_is_under_way(&graph->marks) ? 0 : min_size(graph->candidates.suspects, KNOWN_SUSPECTS_MAX);
    for (size_t i = 0; i < known; i++) {
        const cell_id id = graph->candidates.suspected[i];
        if (id_is_node_cell(space_map(&graph->space), id) && node_is_promoted(node_at(&graph->space, id)) &&
            node_is_counted(node_at(&graph->space, id))) {
            cycle_search search = {heap, (cell_id[2 * CAPACITY]){{0}}, CAPACITY, .budget = SHORT_SEARCH};
            cycle_search_add(&search, node_at(&graph->space, id));
            cycle_search_finish(&search);
            meter_record(&graph->meter, WORK_UPKEEP, search.work);
            if (search.count > 0) {
                return true;
            }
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
