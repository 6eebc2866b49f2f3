#include "weak/use_graph.h"

#include "base/sync.h"

#include <stdlib.h>

static pthread_mutex_t proving_lock = PTHREAD_MUTEX_INITIALIZER;

void proof_lock(void) {
    pthread_mutex_lock(&proving_lock);
}

void proof_unlock(void) {
    pthread_mutex_unlock(&proving_lock);
}

// NOLINTBEGIN(bugprone-macro-parentheses): `edge` is a name that is being declared
#define FOR_EACH_EDGE(edge, graph, member)                                                                   \
    for (use_edge *edge = (graph)->edges + (member)->first_edge, *const edge##_end = (graph)->edges +        \
                                                                                     (member)[1].first_edge; \
         edge < edge##_end; edge++)
// NOLINTEND(bugprone-macro-parentheses)

/* ---- Drawing it. */

/* The bucket that has the member with this address, or else the empty one where it belongs. */
static member_index *bucket_for(const use_graph *graph, uintptr_t address) {
    const size_t mask = UINT64_MAX >> graph->address_shift;
    size_t at = key_of_number(address) >> graph->address_shift;
    while (graph->by_address[at] != NO_MEMBER &&
           (uintptr_t)graph->members[graph->by_address[at]].control != address) {
        at = (at + 1) & mask;
    }
    return &graph->by_address[at];
}

member_index use_graph_find(const use_graph *graph, const gc_control *control) {
    return graph->count > 0 ? *bucket_for(graph, (uintptr_t)control) : NO_MEMBER;
}

bool use_graph_add_edge(use_graph *graph, const use_scan *found) {
    const member_index target = *bucket_for(graph, found->target);
    if (target == NO_MEMBER) {
        return true;
    }
    use_edge *const edges =
        array_with_room(graph->edges, graph->edge_count, &graph->edge_capacity, sizeof *edges);
    if (edges) {
        graph->edges = edges;
        edges[graph->edge_count++] = (use_edge){found->use, target, .is_of_part = found->is_of_part};
        graph->members[target].outer_uses--;
    }
    return edges != NULL;
}

static bool add_edges(use_graph *graph, use_finder more) {
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < graph->count; i++) {
        const gc_control *const holder = graph->members[i].control;
        graph->members[i].first_edge = graph->edge_count;
        for (use_scan scan = use_scan_of(holder); has_memory && use_scan_next(&scan);) {
            has_memory = use_graph_add_edge(graph, &scan);
        }
        has_memory = has_memory && (!more.add || more.add(more.context, graph, holder));
    }
    graph->members[graph->count].first_edge = graph->edge_count;
    return has_memory;
}

use_graph use_graph_of(control_list pinned) {
    return use_graph_with(pinned, (use_finder){0});
}

use_graph use_graph_with(control_list pinned, use_finder more) {
    KEEP_ERRNO;
    const size_t most = min_size(pinned.count, NO_MEMBER / 4);
    const unsigned bucket_bits = highest_bit(most + 1) + 2;
    use_graph graph = {.members = malloc((most + 1) * sizeof(use_member)),
                       .by_address = malloc(sizeof(member_index) << bucket_bits),
                       .address_shift = 64 - bucket_bits,
                       .queue = malloc((most + 1) * sizeof(member_index))};
    graph.edges = array_with_room(NULL, 0, &graph.edge_capacity, sizeof(use_edge));
    const bool has_memory = graph.members && graph.by_address && graph.queue && graph.edges;
    if (has_memory) {
        memset(graph.by_address, 0xff, sizeof(member_index) << bucket_bits);
    }
    for (size_t i = 0; has_memory && i < most; i++) {
        gc_control *const control = pinned.items[i];
        member_index *const bucket =
            control_is_living(control) ? bucket_for(&graph, (uintptr_t)control) : NULL;
        if (bucket && *bucket == NO_MEMBER) {
            *bucket = (member_index)graph.count;
            graph.members[graph.count++] =
                (use_member){control, .outer_uses = control_uses(control), .component = NO_MEMBER};
        }
    }
    if (!has_memory || !add_edges(&graph, more)) {
        use_graph_free(&graph);
    }
    return graph;
}

void use_graph_free(use_graph *graph) {
    free(graph->members);
    free(graph->edges);
    free(graph->by_address);
    free(graph->queue);
    *graph = (use_graph){0};
}

/* ---- What lives. */

void use_graph_reach(use_graph *graph, member_index index) {
    if (index != NO_MEMBER && !graph->members[index].is_reached) {
        graph->members[index].is_reached = true;
        graph->queue[graph->queued++] = index;
    }
}

const use_member *use_graph_follow(use_graph *graph) {
    const use_member *const member =
        graph->queued > 0 ? &graph->members[graph->queue[--graph->queued]] : NULL;
    if (member) {
        FOR_EACH_EDGE(edge, graph, member) {
            use_graph_reach(graph, edge->target);
        }
    }
    return member;
}

static bool is_held_from_outside(const use_member *member) {
    return member->outer_uses != 0 ||
           (control_word(member->control) & (GENGC_TIED | GENGC_UNHELD)) == GENGC_TIED;
}

void use_graph_reach_living(use_graph *graph) {
    for (member_index index = 0; index < graph->count; index++) {
        if (is_held_from_outside(&graph->members[index])) {
            use_graph_reach(graph, index);
        }
    }
    while (use_graph_follow(graph)) {
    }
}

/* ---- The proof. */

void use_graph_suspect(const use_graph *graph, ownership_state *ownership) {
    bool needs_fence = false;
    for (size_t i = 0; !GENGC_IS_ALONE && i < graph->count; i++) {
        needs_fence |= !graph->members[i].is_reached &&
                       !(control_set(graph->members[i].control, GENGC_SUSPECTED) & GENGC_SUSPECTED);
    }
    if (needs_fence && !fence_all_threads(FENCE_BY_KERNEL)) {
        fence_by_waiting();
        ownership_add_flags(ownership, GENGC_SUSPECTED);
    }
}

/* Some members that are all of one component. Before use_graph_order, that is all of them. */
typedef struct {
    const member_index *indexes; /* NULL for the first `count` */
    size_t count;
} member_set;

static use_member *member_of(const use_graph *graph, member_set set, size_t at) {
    return &graph->members[set.indexes ? set.indexes[at] : at];
}

/* Leaves the members watched, and `outer_uses` as it was at one moment, or higher. */
static void count_outer_uses(const use_graph *graph, member_set set) {
    for (size_t i = 0; i < set.count; i++) {
        use_member *const member = member_of(graph, set, i);
        member->outer_uses = gengc_uses_in(control_set(member->control, GENGC_WATCHED));
        if (tsan_acquire) {
            tsan_acquire(&member->control->word);
        }
    }
    for (int check = 1; check <= 2; check++) {
        for (size_t i = 0; i < set.count; i++) {
            const use_member *const member = member_of(graph, set, i);
            interleave();
            FOR_EACH_EDGE(edge, graph, member) {
                use_member *const target = &graph->members[edge->target];
                edge->is_intact = (check == 1 || edge->is_intact) && target->component == member->component &&
                                  use_leads_to(edge->use, target->control);
                target->outer_uses -= check == 2 && edge->is_intact;
            }
        }
    }
}

void use_graph_prove_all(use_graph *graph, uint64_t flags) {
    proof_lock();
    count_outer_uses(graph, (member_set){NULL, graph->count});
    for (member_index index = 0; index < graph->count; index++) {
        if (graph->members[index].outer_uses != 0) {
            use_graph_reach(graph, index);
        } else {
            control_set(graph->members[index].control, flags);
        }
        control_clear(graph->members[index].control, GENGC_WATCHED);
    }
    proof_unlock();
}

/* ---- Components, by Tarjan's algorithm. A use that leads back to a member on the path closes a cycle. */

typedef struct {
    member_index member;
    size_t next_edge;
    /* The last use on the path so far that may be emptied, or NULL, and when its holder was discovered. */
    use_edge *pointer;
    uint32_t pointer_from;
} path_step;

typedef struct {
    use_graph *graph;
    path_step *path;
    size_t depth;
    member_index *finished; /* in postorder, and not in a component yet */
    size_t finished_count;
    uint32_t discoveries;
    size_t unfilled; /* the queue is filled from its end */
} ordering;

static void discover(ordering *order, path_step step) {
    use_member *const member = &order->graph->members[step.member];
    member->discovered = member->low = ++order->discoveries;
    member->is_on_path = true;
    step.next_edge = member->first_edge;
    order->path[order->depth++] = step;
}

/* A container has to keep its storage, so a cycle that closes there is broken at the pointer before. That
 * takes containers which share an allocator, and may leave another of their cycles to the next search. */
static void follow_edge(ordering *order, const path_step *from, use_edge *edge) {
    use_member *const holder = &order->graph->members[from->member];
    const use_member *const target = &order->graph->members[edge->target];
    const path_step step = {edge->target, .pointer = edge->is_of_part ? from->pointer : edge,
                            .pointer_from = edge->is_of_part ? from->pointer_from : holder->discovered};
    if (!target->discovered) {
        discover(order, step);
    } else if (target->component == NO_MEMBER) {
        holder->low = (uint32_t)min_size(holder->low, target->discovered);
        if (target->is_on_path && step.pointer && step.pointer_from >= target->discovered) {
            step.pointer->closes_cycle = true;
        }
    }
}

static void finish_member(ordering *order) {
    use_member *const members = order->graph->members;
    const member_index index = order->path[--order->depth].member;
    members[index].is_on_path = false;
    order->finished[order->finished_count++] = index;
    if (members[index].low < members[index].discovered) {
        use_member *const holder = &members[order->path[order->depth - 1].member];
        holder->low = (uint32_t)min_size(holder->low, members[index].low);
        return;
    }
    size_t first = order->finished_count - 1;
    while (first > 0 && members[order->finished[first - 1]].discovered > members[index].discovered) {
        first--;
    }
    for (size_t at = first; at < order->finished_count; at++) {
        members[order->finished[at]].component = index;
        order->graph->queue[--order->unfilled] = order->finished[at];
    }
    order->finished_count = first;
}

static void order_from(ordering *order, member_index start) {
    use_graph *const graph = order->graph;
    for (discover(order, (path_step){.member = start}); order->depth > 0;) {
        path_step *const last = &order->path[order->depth - 1];
        if (last->next_edge == graph->members[last->member + 1].first_edge) {
            finish_member(order);
        } else if (!graph->members[graph->edges[last->next_edge++].target].is_reached) {
            follow_edge(order, last, &graph->edges[last->next_edge - 1]);
        }
    }
}

/* Parts are the last to start a path, so that one with a single holder is entered from there. */
void use_graph_order(use_graph *graph) {
    KEEP_ERRNO;
    size_t count = 0;
    for (size_t i = 0; i < graph->count; i++) {
        count += !graph->members[i].is_reached;
    }
    ordering order = {graph, malloc((count + 1) * sizeof(path_step)),
                      .finished = malloc((count + 1) * sizeof(member_index)), .unfilled = count};
    graph->queued = order.path && order.finished ? count : 0;
    for (size_t at = 0; graph->queued > 0 && at < 2 * graph->count; at++) {
        const use_member *const start = &graph->members[at % graph->count];
        if (!start->is_reached && !start->discovered &&
            (at >= graph->count || !control_is_part(start->control))) {
            order_from(&order, (member_index)(at % graph->count));
        }
    }
    free(order.path);
    free(order.finished);
}

/* ---- Breaking cycles. */

static bool has_cycle(const use_graph *graph, member_set set) {
    bool is_found = set.count > 1;
    FOR_EACH_EDGE(edge, graph, member_of(graph, set, 0)) {
        is_found |= edge->closes_cycle;
    }
    return is_found;
}

/* The pointer of a gengc::ptr lies right before its use. */
static void empty_closing_uses(const use_graph *graph, const use_member *member, control_list *emptied) {
    FOR_EACH_EDGE(edge, graph, member) {
        if (edge->closes_cycle && edge->is_intact &&
            control_list_add(emptied, graph->members[edge->target].control)) {
            memset(edge->use - 1, 0, 2 * sizeof(gc_use));
        }
    }
}

/* A member with no use left may be in its destructor, on a thread that has broken the same cycle. */
void use_graph_break(use_graph *graph, size_t *at, bool regardless, control_list *emptied) {
    member_set set = {graph->queue + *at, 1};
    while (*at + set.count < graph->queued &&
           member_of(graph, set, set.count)->component == member_of(graph, set, 0)->component) {
        set.count++;
    }
    *at += set.count;
    if (!has_cycle(graph, set)) {
        return;
    }
    proof_lock();
    count_outer_uses(graph, set);
    bool is_dead = true;
    for (size_t i = 0; i < set.count; i++) {
        const use_member *const member = member_of(graph, set, i);
        is_dead &= regardless || (!is_held_from_outside(member) && control_uses(member->control) > 0);
    }
    for (size_t i = 0; i < set.count; i++) {
        use_member *const member = member_of(graph, set, i);
        member->is_broken = is_dead;
        if (is_dead) {
            control_set(member->control, GENGC_EXPIRED);
            empty_closing_uses(graph, member, emptied);
        }
        control_clear(member->control, GENGC_WATCHED);
    }
    proof_unlock();
}
