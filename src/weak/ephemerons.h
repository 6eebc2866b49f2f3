/* Tables of ephemerons: the program's calls on them, and the removal of those whose key or table has died. */
#ifndef GENGC_WEAK_EPHEMERONS_H
#define GENGC_WEAK_EPHEMERONS_H

#include "weak/weak.h"

/* A NULL value removes the key. False, with nothing changed, without memory. */
bool ephemerons_put(weak_state *weak, mutator_state *mutator, weak_container *pairs, node *key, node *value);
/* The current scope holds what these two give. */
node *ephemerons_get(const weak_state *weak, mutator_state *mutator, const weak_container *pairs,
                     const node *key);
node *ephemerons_next(weak_state *weak, mutator_state *mutator, const weak_container *pairs,
                      table_key *cursor, node **key);

/* At the end of a minor: removes the young ephemerons that have died, and settles those that it can. */
work_units ephemerons_settle(weak_state *weak);
/* PHASE_CLEAR_KEYS, after ephemerons_start_walk. Returns less than the budget only when the phase is over. */
work_units ephemerons_clear_unmarked(weak_state *weak, work_units budget);

#endif
