/* Ties join use counts to the rest of the collector. A tie is between a control block and an old node, which
 * it holds for as long as there is a use.
 *
 *   - An owned object is tied when a C call is first given it. It gets a stand-in: an ordinary node with the
 * same payload, which the C interface sees in its place. Only that node's death can destroy it.
 *   - A gengc::ptr to an object of the C interface uses a proxy, which is tied to that object.
 *
 * Those holds are roots of a major, so a cycle with both uses and links would never die. Hence the trial:
 * just before its snapshot, a major gets a use graph of the objects that no use outside them leads to. The
 * ties of those are no roots. Marking a tied node reaches its member, and reaching a tied member shades its
 * node. What is never reached is dead. Its nodes stay for one more collection, since destructors may follow
 * their members. */
#ifndef GENGC_WEAK_TIE_H
#define GENGC_WEAK_TIE_H

#include "weak/ownership.h"
#include "weak/use_graph.h"

typedef struct {
    list_link link;
    node *target;
    gc_control *control; /* pinned */
    bool holds;
} tie;

typedef struct {
    graph_state *graph;
    ownership_state *ownership;
    list all;
    table by_control;

    bool has_trial;
    control_list on_trial; /* pinned */
    use_graph trial;
} tie_state;

static inline tie *tie_at(list_link *link) {
    return CONTAINER_OF(link, tie, link);
}

static inline void ties_init(tie_state *ties, graph_state *graph, ownership_state *ownership) {
    *ties = (tie_state){.graph = graph, .ownership = ownership};
}

/* Both give NULL if there is none. */
tie *tie_of_node(const graph_state *graph, const node *subject);
tie *tie_of_control(const tie_state *ties, uintptr_t address);

/* The control block of an owned node or a stand-in. Otherwise NULL. */
gc_control *control_of_node(const graph_state *graph, const node *subject);

/* Pins and lists all objects, owned or tied, that are yet to be destroyed, as far as there is memory. */
control_list ties_pin_living(const tie_state *ties);

/* Returns the stand-in. NULL without memory, or if the object only waits to be freed. */
node *tie_owned(tie_state *ties, node *owned);
/* Counts one more use of a node that is reachable and not owned. NULL without memory. */
gc_control *tie_use(tie_state *ties, node *target);
/* Counts a use for a weak pointer, unless the object is dead. It is tied or on trial, or was a moment ago. */
bool tie_revive(tie_state *ties, gc_control *control);
/* The last use of a tied control block has gone. Returns whether the caller is to run the destructor. */
bool tie_note_unused(tie_state *ties, gc_control *control);
/* For a dead node that has lost its links and weak entries. A stand-in is left with nothing but its cell. */
void tie_end(tie_state *ties, node *dead);

/* Does what other threads have posted to the heap. Returns less than the budget only when none is left. */
work_units ties_apply_posted(tie_state *ties, work_units budget);

/* ---- For a major. */

/* Comes right before the snapshot, with the pinned objects that seem to have no use outside them. In a shared
 * heap the threads are stopped, and every hold is counted. */
void ties_begin_trial(tie_state *ties, control_list unrooted);
void ties_note_marked(tie_state *ties, const node *marked);
static inline void ties_start_major(tie_state *ties) {
    list_rewind(&ties->all);
}
/* Shades one root, or follows one member of the trial. Returns 0 when there is no more. */
work_units ties_shade_next(tie_state *ties);
/* For when all else that lives or waits for a finalizer is marked. Returns 0 if there is no trial. */
work_units ties_end_trial(tie_state *ties);

#endif
