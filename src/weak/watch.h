/* Whatever names a node weakly does so through the node's watch. When the node dies, only the watch has to be
 * told. So a death takes the same short time however many weak refs and entries name the node, and no
 * collection needs to search a container for dead entries. The entries of a dead watch are removed later, a
 * few at a time.
 *
 * A node may have one watch as a weak value and another as the key of ephemerons. They are apart because a
 * value is cleared before the node's finalizer runs, and a key only when the node is freed. */
#ifndef GENGC_WEAK_WATCH_H
#define GENGC_WEAK_WATCH_H

#include "mutator/mutator.h"

typedef enum { WATCH_VALUE, WATCH_KEY, WATCH_KINDS } watch_kind;

typedef struct watch {
    node *target; /* NULL once it is dead */
    list entries; /* of containers; the marker uses the cursor */
    size_t entry_count;
    size_t references; /* other than entries: weak refs, the list of dead watches, and calls under way */
    struct watch *next_dead;
    watch_kind kind;
} watch;

typedef struct {
    graph_state *graph;
    table by_target[WATCH_KINDS];
    watch *dead; /* those that still have entries */
} watch_state;

/* `watches` is all zeros. */
void watches_init(watch_state *watches, graph_state *graph);

/* NULL if the node has none. */
watch *watch_of(const watch_state *watches, const node *target, watch_kind kind);
/* Finds or makes the watch, and adds a reference to it. NULL without memory. */
watch *watch_acquire(watch_state *watches, mutator_state *mutator, node *target, watch_kind kind);
/* Drops a reference. A watch is freed when it has neither references nor entries. */
void watch_release(watch_state *watches, watch *watched);

void watch_add_entry(watch *watched, list_link *entry);
void watch_remove_entry(watch_state *watches, watch *watched, list_link *entry);

/* The target is dead. `watched` may be NULL. */
work_units watch_kill(watch_state *watches, watch *watched);
/* Takes the first dead watch off the list, once its entries are gone. */
void watch_bury_first(watch_state *watches);

/* Whether any weak ref, set or map names a living node. */
static inline bool watches_have_values(const watch_state *watches) {
    return watches->by_target[WATCH_VALUE].count > 0;
}

/* Takes a dead node out of every weak ref, set and map. */
static inline void watch_clear_values_of(watch_state *watches, const node *dead) {
    watch_kill(watches, watch_of(watches, dead, WATCH_VALUE));
}

#endif
