/* Ephemerons. A collection that reaches a key or a table looks at the entries of just that node, so a chain
 * costs linear time in any order. Once its key and table are old an entry is settled: its value is counted,
 * and minors no longer see it. */
#ifndef GENGC_COLLECT_EPHEMERONS_H
#define GENGC_COLLECT_EPHEMERONS_H

#include "collect/weak.h"

/* False, with nothing changed, without memory. */
bool ephemerons_put(collector *gc, weak_container *pairs, node *key, node *value);
/* What these two return is held by the current scope. */
node *ephemerons_get(collector *gc, const weak_container *pairs, const node *key);
node *ephemerons_next(collector *gc, const weak_container *pairs, table_key *cursor, node **key);

/* For an entry that is sure to settle in the minor under way. */
void ephemeron_count_value(collector *gc, ephemeron *pair);
/* After a minor has swept. */
work_units ephemerons_settle(collector *gc);
/* The phase CLEAR_KEYS. Returns less than the budget only when it is over. */
work_units ephemerons_clear_unmarked(collector *gc, work_units budget);

static inline ephemeron *ephemeron_in_watch(list_link *link) {
    return CONTAINER_OF(link, ephemeron, entry.in_watch);
}

static inline ephemeron *ephemeron_in_age(list_link *link) {
    return CONTAINER_OF(link, ephemeron, in_age);
}

#endif
