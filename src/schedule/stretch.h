/* Lets the nursery grow for a program whose requests build more than fits in it, and drop that when they end.
 * A minor in the middle of such a request promotes all of it for nothing.
 *
 * A stretched nursery may have more survivors than one pause can promote. So those are promoted a slice at a
 * time first, and whatever else needs a minor waits for that. */
#ifndef GENGC_SCHEDULE_STRETCH_H
#define GENGC_SCHEDULE_STRETCH_H

#include "schedule/policy.h"

/* All zeros is the usual size. */
typedef struct {
    size_t usual; /* the bytes at which a minor is forced otherwise */
    size_t most;
    size_t wanted;              /* what the longest request has built, or 0 */
    unsigned scopes_to_pass;    /* after a stretch that did not pay */
    size_t interrupted_bytes;   /* that minors have promoted since such a scope last ended */
    size_t promoted_in_backlog; /* since early freeing last had nothing left */
    bool was_interrupted;       /* the latest minor came in the middle of a request */
    size_t promoted_ahead;      /* the bytes promoted in slices since the last minor */
} stretch_state;

/* Returns the thresholds with the stretch, for a heap that has so much alive. */
minor_thresholds stretch_apply(stretch_state *stretch, minor_thresholds usual, const settings *options,
                               size_t live_bytes);
void stretch_note_promoted_ahead(stretch_state *stretch, size_t bytes);
/* For a minor that has found `young` bytes, and promoted `promoted` of them. */
void stretch_note_minor(stretch_state *stretch, bool is_at_scope_end, size_t young, size_t promoted,
                        bool has_backlog);

/* For the end of a request, with `young` bytes. Returns whether the nursery is to grow, which takes a minor
 * now. */
bool stretch_note_scope_end(stretch_state *stretch, size_t young);

/* A minor for the sake of early freeing would promote the first objects of a request, and through those all
 * the rest, which is the next backlog. So those minors wait, as long as little is promoted meanwhile. */
static inline bool stretch_defers_backlog(const stretch_state *stretch, const minor_thresholds *minor) {
    return minor->forced > stretch->usual && stretch->promoted_in_backlog < minor->forced;
}

/* Whether a minor might not fit in a pause. */
static inline bool stretch_is_used(const stretch_state *stretch, const budget_state *budget) {
    return budget->terms.minor.forced > stretch->usual && budget_young_bytes(budget) > stretch->usual;
}

#endif
