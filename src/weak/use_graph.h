/* A use graph is a picture of some owned objects, its members, and of the uses by which they hold each other.
 * It finds the members that nothing else holds, proves that while other threads run, and breaks their cycles.
 * It needs no heap and no heap's lock, since each member is pinned.
 *
 * The proof. A set of objects is dead if, at one moment, every use of each lies in one of them. To see such a
 * moment, a thread flags them as watched and reads their counts, and then checks each use in them twice.
 *
 *   - A thread that copies a use or locks a weak pointer sees the flag as it changes the count, and waits.
 *   - A move changes no count. It tests an earlier flag, and waits too. That flag was followed by a fence on
 *     all threads, so each thread has at most one move under way that has missed it. Such a move empties its
 *     source first, and so the second check cannot find the use at both places. If the heap is not
 *     shared, other threads need no such flag: they look before every move.
 *   - A use that ends is emptied before its count falls, which can only make the proof fail. */
#ifndef GENGC_WEAK_USE_GRAPH_H
#define GENGC_WEAK_USE_GRAPH_H

#include "weak/ownership.h"

typedef uint32_t member_index;
#define NO_MEMBER UINT32_MAX

typedef struct {
    gc_use *use;
    member_index target;
    bool is_of_part;
    bool is_intact; /* at the last proof */
    bool closes_cycle;
} use_edge;

typedef struct {
    gc_control *control;
    size_t first_edge;   /* its edges end where those of the next member begin */
    uint32_t outer_uses; /* those that lie in no member, as last counted */
    /* For use_graph_order. */
    uint32_t discovered;
    uint32_t low;
    member_index component; /* the first member that was found of its strongly connected component */
    bool is_on_path;
    bool is_reached;
    bool is_broken; /* its component, by use_graph_break */
} use_member;

/* All zeros is an empty one. */
typedef struct {
    size_t count;
    use_member *members; /* with one more, for the end of the edges */
    use_edge *edges;
    size_t edge_count;
    size_t edge_capacity;
    member_index *by_address; /* a hash table */
    unsigned address_shift;
    /* The members that have been reached and not followed. After use_graph_order, those that have not been
     * reached: by component, holders first. */
    member_index *queue;
    size_t queued;
} use_graph;

/* Adds the uses that a member holds by other means than lying in it. False without memory. */
typedef struct {
    bool (*add)(void *context, use_graph *graph, const gc_control *holder);
    void *context;
} use_finder;

/* A control block may be listed twice. Without memory the graph has no members. The caller keeps the pins
 * until use_graph_free. */
use_graph use_graph_of(control_list pinned);
use_graph use_graph_with(control_list pinned, use_finder more);
/* For a use_finder. It passes over a use of what is no member. False without memory. */
bool use_graph_add_edge(use_graph *graph, const use_scan *found);
void use_graph_free(use_graph *graph);
member_index use_graph_find(const use_graph *graph, const gc_control *control);

void use_graph_reach(use_graph *graph, member_index index);
/* Reaches what one reached member holds, and returns that member. NULL if all have been followed. */
const use_member *use_graph_follow(use_graph *graph);

/* Comes before a proof in a shared heap, for the members that are not reached. If the kernel has no fence it
 * takes milliseconds, so later objects are then made with GENGC_SUSPECTED, and need none. */
void use_graph_suspect(const use_graph *graph, ownership_state *ownership);
/* Reaches each member that has a use outside the members, at one moment for them all. The others get
 * `flags`. */
void use_graph_prove_all(use_graph *graph, uint64_t flags);

/* Reaches the members that seem to be held from outside, and all that they hold. */
void use_graph_reach_living(use_graph *graph);
/* Fills the queue with the members that are not reached, and picks the uses that close their cycles. Without
 * memory the queue is empty. */
void use_graph_order(use_graph *graph);
/* Takes the component that starts at `*at` in the queue, and moves that on. If it is dead, or `regardless`,
 * this empties the uses that close its cycles, and adds their targets to `emptied` for the caller to drop. */
void use_graph_break(use_graph *graph, size_t *at, bool regardless, control_list *emptied);

/* A proof holds this lock. It is public for waiting, and so that it can be held across fork. */
void proof_lock(void);
void proof_unlock(void);

#endif
