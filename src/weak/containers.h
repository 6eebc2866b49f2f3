/* The program's calls on weak sets, weak maps and tables of ephemerons. weak.h has what those are made of. */
#ifndef GENGC_WEAK_CONTAINERS_H
#define GENGC_WEAK_CONTAINERS_H

#include "memory/table.h"
#include "weak/weak.h"

typedef struct {
    const void *bytes;
    size_t length;
} map_key;

#define MAP_KEY_LENGTH_MAX ((size_t)1 << 30)

/* Weak sets. A member is added and removed with gc_link, so like any link it may be there several times. */

/* False, with nothing changed, without memory. */
bool weak_set_add(weak_state *weak, mutator_state *mutator, weak_container *set, node *member);
void weak_set_remove(weak_state *weak, const weak_container *set, const node *member);

/* Maps from strings of bytes to weak values. The keys may come from a server's clients, so they are hashed
 * with a secret, and nobody can choose keys that collide. */

/* A NULL value removes the key. False, with nothing changed, without memory. */
bool weak_map_put(weak_state *weak, mutator_state *mutator, weak_container *map, map_key key, node *value);
/* The current scope holds the value. */
node *weak_map_get(const weak_state *weak, mutator_state *mutator, const weak_container *map, map_key key);
map_key weak_map_key_of(const weak_entry *entry);

/* Tables of ephemerons: the program's calls on them, and the removal of those whose key or table has died. */

/* A NULL value removes the key. False, with nothing changed, without memory. */
bool ephemerons_put(weak_state *weak, mutator_state *mutator, weak_container *pairs, node *key, node *value);
/* The current scope holds what ephemerons_get and ephemerons_next give. */
node *ephemerons_get(const weak_state *weak, mutator_state *mutator, const weak_container *pairs,
                     const node *key);
node *ephemerons_next(weak_state *weak, mutator_state *mutator, const weak_container *pairs,
                      table_key *cursor, node **key);

/* At the end of a minor: removes the young ephemerons that have died, and promotes those that it can. */
work_units ephemerons_end_minor(weak_state *weak);
/* PHASE_CLEAR_KEYS, which goes on from the cursor of the old ephemerons. Returns less than the budget only
 * when the phase is over. */
work_units ephemerons_clear_unmarked(weak_state *weak, work_units budget);

#endif
