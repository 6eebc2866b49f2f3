/* Weak sets. A member is added and removed with gc_link, so like any link it may be there several times. */
#ifndef GENGC_WEAK_WEAK_SET_H
#define GENGC_WEAK_WEAK_SET_H

#include "weak/weak.h"

/* False, with nothing changed, without memory. */
bool weak_set_add(weak_state *weak, mutator_state *mutator, weak_container *set, node *member);
void weak_set_remove(weak_state *weak, const weak_container *set, const node *member);

#endif
