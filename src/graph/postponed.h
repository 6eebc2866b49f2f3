/* The queue of holds that have gone, and that a shared heap keeps until their epoch has ended. They are
 * counted, and roots of a major. hold.h puts them here and ends them. */
#ifndef GENGC_GRAPH_POSTPONED_H
#define GENGC_GRAPH_POSTPONED_H

#include "graph/epoch.h"
#include "graph/marks.h"

/* With a parent it is the removal of a link that the graph has not heard of yet, and it holds both nodes. */
typedef struct {
    cell_id parent;
    cell_id child;
} postponed_hold;

/* It fills a cell of 2 KiB, and is shaded in one step. */
enum { POSTPONED_PER_SEGMENT = 254 };

typedef struct {
    list_link link;
    epoch_number epoch;
    uint32_t first;
    uint32_t end;
    postponed_hold holds[POSTPONED_PER_SEGMENT];
} postponed_segment;

typedef struct {
    space_state *space;
    const epoch_state *epochs;
    size_t count;
    list segments; /* oldest first; the marker uses the cursor */
} postponed_state;

/* `postponed` is all zeros. */
void postponed_init(postponed_state *postponed, space_state *space, const epoch_state *epochs);
/* NULL without memory. */
postponed_segment *postponed_add_segment(postponed_state *postponed);
/* Removes that many from the oldest segment. */
void postponed_remove(postponed_state *postponed, size_t count);

/* Whether a hold on the node waits for an epoch that has not ended. It may search the whole queue. */
bool postponed_has_later(const postponed_state *postponed, cell_id child);

/* For the moment of a snapshot. */
void postponed_start_marking(postponed_state *postponed);
/* Shades what one segment holds. Returns 0 when there are no more. */
work_units postponed_shade_next(postponed_state *postponed, marks_state *marks);

ALWAYS_INLINE postponed_segment *segment_at(list_link *link) {
    return link ? CONTAINER_OF(link, postponed_segment, link) : NULL;
}

/* Adds one to the open epoch. False without memory. */
ALWAYS_INLINE bool postponed_add(postponed_state *postponed, postponed_hold added) {
    postponed_segment *last = segment_at(postponed->segments.last);
    if (UNLIKELY(!last || last->end == POSTPONED_PER_SEGMENT || last->epoch != postponed->epochs->open) &&
        !(last = postponed_add_segment(postponed))) {
        return false;
    }
    last->holds[last->end++] = added;
    postponed->count++;
    return true;
}

/* The oldest segment if its epoch has ended, and otherwise NULL. */
static inline const postponed_segment *postponed_due(const postponed_state *postponed) {
    const postponed_segment *const oldest = segment_at(postponed->segments.first);
    return oldest && oldest->epoch <= postponed->epochs->ended ? oldest : NULL;
}

#endif
