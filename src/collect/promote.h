/* The one way that a node turns old. Its records of finalizers and ephemerons follow at the next minor. */
#ifndef GENGC_COLLECT_PROMOTE_H
#define GENGC_COLLECT_PROMOTE_H

#include "collect/collector.h"
#include "graph/count.h"

/* Turning one of these old is more than counting three slots. */
enum { PROMOTE_UNUSUAL = NODE_SPILLED | NODE_REMOTE | NODE_NOTED };

ALWAYS_INLINE void promote_header(collector *gc, node *subject, bool major_is_active) {
    subject->state = (subject->state & ~(uint32_t)(NODE_LISTED | NODE_AGE_MASK)) | NODE_OLD;
    if (major_is_active && gc->major.phase != PHASE_TIDY &&
        (gc->major.phase != PHASE_SWEEP || is_unswept(gc, subject))) {
        set_mark(subject);
    }
}

/* Counting a young child puts it in the remembered set, which is also how a minor reaches it. The minor
 * counts the cells that turned old, in bulk. */
work_units promote(collector *gc, node *subject);
/* These two are for use outside a minor. The statistics do not count a node that is born old as promoted. */
work_units promote_at_birth(collector *gc, node *subject);
void promote_early(collector *gc, node *subject);

/* For a call that is about to give a node something which a minor would have to `work` on. Such a call may
 * not start a minor. So if the next one is full, the node turns old now, and no minor sees it. */
void promote_or_charge_minor(collector *gc, node *subject, work_units work);
/* The same before a side record is made, which costs as much to end at any age. */
void charge_side_record(collector *gc, node *owner, work_units cost);

/* promote, for a node that has a count and nothing unusual. It costs COST_WARM. */
ALWAYS_INLINE void promote_plain(collector *gc, node *subject, bool major_is_active, node **remembered,
                                 size_t *listed) {
    promote_header(gc, subject, major_is_active);
    for (size_t slot = 0; slot < INLINE_LINKS; slot++) {
        if (subject->links[slot].bits) {
            count_up_listing(node_at(&gc->world, subject->links[slot]), remembered, listed);
        }
    }
}

#endif
