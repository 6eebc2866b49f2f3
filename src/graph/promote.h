/* Promotion: the one way in which a node turns old.
 *
 * Links from old nodes are counted, so promoting a node counts its children. That puts the young ones in the
 * remembered set, which is how a minor goes on to reach them. A node that is promoted during a major was not
 * in its snapshot and must not be swept, so it is made black. */
#ifndef GENGC_GRAPH_PROMOTE_H
#define GENGC_GRAPH_PROMOTE_H

#include "graph/count.h"

/* With any of these, promotion has more to do than count three slots. */
enum { PROMOTE_UNUSUAL = NODE_SPILLED | NODE_REMOTE | NODE_NOTED };

/* A loop passes a constant for `during_major`, and so gets a version without the test. */
ALWAYS_INLINE void promote_header(const marks_state *marks, node *subject, bool during_major) {
    assert(!node_is_old(subject) && during_major == major_is_under_way(marks));
    subject->state = (subject->state & ~(node_flags)(NODE_REMEMBERED | NODE_AGE_MASK)) | NODE_OLD;
    if (during_major && awaits_sweep(marks, subject)) {
        set_mark(subject);
    }
}

/* For a minor, which afterwards tells usage.h of all the cells that turned old at once. */
work_units promote(graph_state *graph, node *subject);

/* The same for the usual node, which has a count and nothing unusual. It costs COST_WARM. */
ALWAYS_INLINE void promote_plain(graph_state *graph, node *subject, bool during_major,
                                 node_vector *remembered) {
    promote_header(&graph->marks, subject, during_major);
    for (size_t slot = 0; slot < INLINE_LINKS; slot++) {
        if (subject->links[slot].bits) {
            count_up_remembering(remembered, node_at(&graph->space, subject->links[slot]));
        }
    }
}

/* These two are for use outside a minor. The statistics do not count a node that is born old as promoted. */
work_units promote_at_birth(graph_state *graph, node *subject);
void promote_early(graph_state *graph, node *subject);

/* These two complete the promotion of pending nodes, whose children are all published. The second passes over
 * those that the first has had. */
work_units promote_published(graph_state *graph, node *subject);
void promote_all_published(graph_state *graph, node *const *published, size_t count);

#endif
