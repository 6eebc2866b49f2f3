/* Allocation by a busy member, without the lock. Each function gives NULL if that needs the lock. */
#ifndef GENGC_MUTATOR_MEMBER_TAKE_H
#define GENGC_MUTATOR_MEMBER_TAKE_H

#include "mutator/member_link.h"

/* A new young node, in a free slot of a young parent unless that is NULL. The budget may be overdrawn by this
 * one cell. */
ALWAYS_INLINE node *member_take_cell(member_state *member, size_t size, node *parent) {
    nursery_state *const nursery = &member->mutator.nursery;
    const size_class class_index = nursery_class(nursery, size);
    cell_supply *const supply = nursery->supplies + class_index;
    node **const next = supply->next;
    if (UNLIKELY(member->mutator.budget.bytes <= 0 || next == supply->limit)) {
        return NULL;
    }
    node *const fresh = *next;
    ASSUME(fresh != NULL);
    if (parent && UNLIKELY(!node_replace_link(parent, id_of(NULL), id_of(fresh)))) {
        return NULL;
    }
    member_spend(member, nursery->cell_size[class_index]);
    supply_take(supply, next, fresh, member->young_state);
    return fresh;
}

/* The same, if the size and the member's terms allow the fast path. */
ALWAYS_INLINE node *member_take_for(member_state *member, size_t size, node *parent) {
    return LIKELY(size < member->quick_size_limit) ? member_take_cell(member, size, parent) : NULL;
}

/* One that nothing holds yet, of any size that fits a cell or a body, and with its label. `*payload` is set
 * too. */
node *member_take_any(member_state *member, size_t size, label made, void **payload);
/* gc_realloc, for an object that stays as it is, or that is the member's own and grows within cells. */
void *member_resize(member_state *member, void *object, size_t size);

#endif
