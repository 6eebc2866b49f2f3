/* What the weak containers share: their entries, reading through them, and removing the dead ones.
 *
 * A major may find nearly every target of a large container dead, and removing those entries takes many
 * slices. An iteration must not have to step over them all meanwhile. So an entry is stamped in its
 * container's table with the number of the latest major: when it is made, and again whenever a major marks
 * its target. An iteration then skips every page of the table that has no stamp from the last marking. */
#ifndef GENGC_WEAK_WEAK_H
#define GENGC_WEAK_WEAK_H

#include "weak/ephemeron_hold.h"

typedef struct {
    graph_state *graph;
    watch_state watches;
    ephemeron_state ephemerons;
    weak_container *dead_containers; /* that still have entries to remove */
    size_t entry_count;
    table_stamp living_stamp; /* every entry whose target lives has this stamp or a later one */
    table_key value_cursor;   /* the place of PHASE_CLEAR_VALUES among the watches */
} weak_state;

/* `weak` is all zeros. */
void weak_init(weak_state *weak, graph_state *graph);

/* Makes a new node a container. `target` is for a weak ref. False without memory. */
bool weak_make_container(weak_state *weak, mutator_state *mutator, node *owner, weak_kind kind, node *target);

/* Makes an entry of `size` bytes, which takes the place of any that `key` has. The caller fills in what
 * follows the weak_entry. NULL, with nothing changed, without memory. */
weak_entry *entry_put(weak_state *weak, mutator_state *mutator, weak_container *container, table_key key,
                      node *target, size_t size);
/* Gives an entry another weak value. False, with nothing changed, without memory. */
bool entry_retarget(weak_state *weak, mutator_state *mutator, weak_entry *entry, node *target);
void entry_remove(weak_state *weak, weak_entry *entry);
/* For a container whose keys are those of its targets: the entry of one, or NULL. */
weak_entry *entry_of_target(const weak_state *weak, const weak_container *container, const node *target);

/* Notes that the entry's target lives, as far as the latest major is concerned. */
void entry_stamp(const weak_state *weak, weak_entry *entry);
/* No major marks a frozen node, so the entries that name it are stamped for good. */
void weak_stamp_entries_of(const weak_state *weak, const node *frozen);
/* The entry after `cursor`, which moves to it. It gives every entry whose target lives, and some others. */
weak_entry *entry_next(weak_state *weak, const weak_container *container, table_key *cursor);

/* Has the current scope hold a node that was read from a container, and returns it. */
node *weak_hold(mutator_state *mutator, node *read);
/* The same for the target of a weak value. NULL if that is dead or about to be cleared, or if `watched` is
 * NULL. */
node *weak_read(mutator_state *mutator, const watch *watched);
/* The same, but it is for the caller to hold the node, before any collection. */
node *weak_revive(graph_state *graph, const watch *watched);
/* The next entry of a set or map whose value lives. The current scope holds that value. */
weak_entry *weak_read_next(weak_state *weak, mutator_state *mutator, const weak_container *container,
                           table_key *cursor);

/* For a node that is being freed: kills its watches, and the container that it is. */
work_units weak_forget(weak_state *weak, const node *dead);
/* Removes entries of dead watches and containers. Returns less than the budget only when there are no
 * more. */
work_units weak_purge(weak_state *weak, work_units budget);

/* PHASE_CLEAR_VALUES. The second returns less than the budget only when the phase is over. */
void weak_start_clearing_values(weak_state *weak);
work_units weak_clear_unmarked_values(weak_state *weak, work_units budget);

static inline bool weak_has_garbage(const weak_state *weak) {
    return weak->watches.dead || weak->dead_containers;
}

#endif
