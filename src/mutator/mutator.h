/* The mutator is the program's side of a heap: all that a thread changes in its common calls. Outside the
 * checked tier (calls/call.h) a call changes no count, and no link of an old node.
 *
 * A heap that is not shared has one mutator. In a shared heap each thread has its own, and uses it without
 * the lock. The heap's mutator then serves the checked tier alone: under the lock it borrows the stacks of
 * the thread's mutator, and names that as its `caller`. */
#ifndef GENGC_MUTATOR_MUTATOR_H
#define GENGC_MUTATOR_MUTATOR_H

#include "graph/hold.h"
#include "mutator/budget.h"
#include "mutator/lease.h"
#include "mutator/link_cache.h"
#include "mutator/nursery.h"
#include "mutator/owned.h"
#include "mutator/remote.h"
#include "mutator/root.h"
#include "mutator/stack.h"

/* What code under the lock of a shared heap has to ask of later folders. */
typedef struct {
    /* The program's code runs between `unlock` and `relock`, which does nothing if the lock is held. */
    void (*unlock)(void);
    void (*relock)(gc_heap *heap);
    /* Does the collector's work that is due, in the place of a thread that has ended. */
    void (*collect)(gc_heap *heap);
    /* For the child of a fork: ends what the other threads had begun with the lock given up. */
    void (*forget_other_threads)(gc_heap *heap);
} sharing_hooks;

/* What a thread of a shared heap counts and allocates by itself, in the place of the graph's. It is added to
 * the graph whenever the thread has the lock. Only the meter is not: young nodes owe the collector nothing,
 * and the graph charges for those that are promoted. */
typedef struct {
    meter_state meter;
    usage_state usage;
    payload_state payloads;
    link_state links;
    record_cache_state records;
} local_accounts;

typedef struct mutator_state {
    /* What the inline cases in gengc/inline.h use. The modules that keep its parts have pointers to them.
     * With labels its size_limit is 0, so that inline allocation fails at once. */
    gengc_mutator exposed;
    nursery_state nursery;
    budget_state budget;

    /* It knows no address in no_mutator and in a shared heap's own mutator, so every inline tier fails. */
    const address_map_state *map;
    uint32_t young_state; /* of a new node; in a shared heap it has the thread's number for a count */
    node *root;
    graph_state *graph;
    gc_heap *heap;                /* which nothing in this folder looks into */
    link_state *links;            /* the graph's, or those in the thread's local_accounts */
    payload_state *payloads;      /* from where `links` is, but NULL wherever `map` knows no address */
    const metadata_state *labels; /* NULL while they are off */
    bool checks_fields;           /* `verify` has to see each store to a declared field */

    /* In a shared heap's own mutator. */
    const sharing_hooks *sharing;
    struct mutator_state *caller;

    /* In a thread's. Published nodes are still listed as new ones until the next minor. */
    node_vector published; /* those that are pending */
    size_t published_before_minor;
    cell_tally promoted_before_minor; /* of those in the lease */
    lease_state lease;
    cell_tally handed_over; /* the listed nodes that the graph already counts as old */

    move_state moves;
    root_state roots;
    field_state fields;
    guard_state guards;
    stack_state stacks;
    owned_state owned;
    store_buffer_state stores;
    link_cache_state cache;
} mutator_state;

/* All that the scheduler allows a mutator until it next looks. */
typedef struct {
    budget_terms budget;
    ptrdiff_t undo_work; /* how much later cleanup calls may cause, as the meter counts it */
    size_t link_cache_length;
    size_t store_buffer_length;
    bool keeps_labels;
    bool checks_fields;
} grant;

/* The mutator of a thread that has no heap. It has no cells, no budget and no room, and knows no address. So
 * every inline tier fails on it, with no test of its own for that case. Its `graph` and `heap` are NULL. */
extern HIDDEN mutator_state no_mutator;

/* `mutator` is all zeros. For a heap's own, `accounts` is NULL and `number` is 0. */
void mutator_init(mutator_state *mutator, gc_heap *heap, graph_state *graph, handle_state *handles,
                  local_accounts *accounts, uint16_t number);
void mutator_grant(mutator_state *mutator, const grant *granted);

static inline void mutator_set_home(mutator_state *own, uint32_t home) {
    own->exposed.home = home;
}

/* Makes a heap's own mutator serve only the checked tier, or with NULL the heap's one user again. */
void mutator_share(mutator_state *own, const sharing_hooks *hooks);
/* Has it act for a thread's mutator, or with NULL for nobody. Returns for whom it was acting. */
mutator_state *mutator_act_for(mutator_state *own, mutator_state *caller);

/* Tells the graph of all that the mutator has published, and then applies its link cache, in which are the
 * links that hold those nodes. In a shared heap it needs the lock. */
void mutator_flush_links(mutator_state *mutator);
/* For a thread's minor, which has just emptied the lists of new nodes. */
void mutator_end_minor(mutator_state *mutator);

/* Charges a call for what it hangs on a node, which is `work` for the next minor if the node is young. Such a
 * call may not start a minor, because it must not free objects. So if the next minor is full already, the
 * node is promoted on the spot. A thread of a shared heap may run its minor in any call, and needs no such
 * way out. */
void mutator_charge_young(mutator_state *own, node *subject, work_units work);
/* For a side record, which costs as much to end whether its node is young or old. */
void mutator_charge_record(mutator_state *own, node *owner, work_units cost);
/* For a finalizer or anything weak. A thread's minor knows nothing of those, so in a shared heap their node
 * turns old. */
void mutator_charge_weak_record(mutator_state *own, node *owner, work_units cost);

/* The mutator whose cells and budget the call under way uses. */
static inline mutator_state *mutator_of_call(mutator_state *own) {
    return own->caller ? own->caller : own;
}

/* Whether it has changes to holds that the graph does not know of yet, other than new scope entries. */
static inline bool mutator_has_changes(const mutator_state *mutator) {
    return link_cache_length(&mutator->cache) > 0 || mutator->roots.changed;
}

/* For a thread's mutator: whether a node with this state is old, or one of its own young ones. */
ALWAYS_INLINE bool mutator_may_use(const mutator_state *mutator, uint32_t state) {
    return (state & NODE_OLD) || (state ^ mutator->young_state) < NODE_COUNT_ONE;
}

ALWAYS_INLINE publisher mutator_publisher(mutator_state *mutator, log_room room) {
    return (publisher){&mutator->published, room, lease_promotions(&mutator->lease)};
}

ALWAYS_INLINE void mutator_publish(mutator_state *mutator, node *subject) {
    /* Callers have made sure of room for the changes that they are about to log, which are at most two. */
    const log_room room = {&mutator->cache.next, mutator->cache.changes + LINK_CACHE_CAPACITY - 2};
    node_publish(&mutator->graph->space, mutator_publisher(mutator, room), subject);
}

#endif
