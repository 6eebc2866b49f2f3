/* An ephemeron is an entry that holds its value for as long as both its key and its table live. This module
 * keeps those holds.
 *
 * While the key or the table is young, so is the ephemeron: its hold is not counted, and each minor looks at
 * it. Once both are old it is settled. Its hold is then counted, and minors take it to be alive. */
#ifndef GENGC_WEAK_EPHEMERON_HOLD_H
#define GENGC_WEAK_EPHEMERON_HOLD_H

#include "weak/container.h"

typedef struct {
    weak_entry entry; /* whose target is the key */
    list_link in_age;
    node *value;
    bool is_young;
    bool is_counted;
} ephemeron;

typedef struct {
    graph_state *graph;
    list young;
    list settled; /* the major uses the cursor */
} ephemeron_state;

/* `ephemerons` is all zeros. */
void ephemerons_init(ephemeron_state *ephemerons, graph_state *graph);

void ephemeron_start_holding(ephemeron_state *ephemerons, ephemeron *pair, node *value);
void ephemeron_stop_holding(ephemeron_state *ephemerons, ephemeron *pair);

/* Counts the hold ahead of time, for an ephemeron that is sure to settle in the minor under way. */
void ephemeron_count_value(ephemeron_state *ephemerons, ephemeron *pair);
/* Settles a young ephemeron if its key and table are old by now. */
void ephemeron_try_to_settle(ephemeron_state *ephemerons, ephemeron *pair);

/* Early freeing needs every hold counted. The first counts those of young ephemerons, and the second undoes
 * that. */
work_units ephemerons_lend_counts(ephemeron_state *ephemerons);
void ephemerons_return_counts(ephemeron_state *ephemerons);

/* A walk over the settled ones that can stop and resume. The second returns NULL at the end. */
void ephemerons_start_walk(ephemeron_state *ephemerons);
ephemeron *ephemerons_next_settled(ephemeron_state *ephemerons);

static inline ephemeron *ephemeron_of(weak_entry *entry) {
    assert(entry->container->kind == WEAK_EPHEMERONS);
    return CONTAINER_OF(entry, ephemeron, entry);
}

static inline ephemeron *ephemeron_in_age(list_link *link) {
    return CONTAINER_OF(link, ephemeron, in_age);
}

/* Whether the major under way keeps both its key and its table, going by what it has marked so far. */
static inline bool major_keeps_ephemeron(const ephemeron *pair) {
    const weak_entry *const entry = &pair->entry;
    return !entry_is_dead(entry) && major_keeps(entry->watched->target) &&
           major_keeps(entry->container->owner);
}

#endif
