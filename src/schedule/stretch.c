#include "schedule/stretch.h"

enum {
    /* Sweeping so many usual nurseries of the smallest cells still fits in a pause. */
    STRETCH_MAX = 16,
    /* With its lists the nursery then takes at most a quarter of what is alive. */
    LIVE_DIVISOR = 6,
    SCOPES_PASSED = 64
};

/* Half a stretch is of no use, since what an interrupted request has promoted holds all that it builds later.
 */
minor_thresholds stretch_apply(stretch_state *stretch, minor_thresholds usual, const settings *options,
                               size_t live_bytes) {
    const bool may_stretch = usual.fits_pause && options->value[GC_OPT_MODE] == GC_GENERATIONAL &&
                             options->value[GC_OPT_AUTO] && !options->value[GC_OPT_SHARED] &&
                             !options->value[GC_OPT_SOFT_LIMIT] && !options->value[GC_OPT_HARD_LIMIT];
    stretch->usual = usual.forced;
    stretch->most = may_stretch ? min_size(usual.forced * STRETCH_MAX, live_bytes / LIVE_DIVISOR) : 0;
    stretch->wanted = stretch->wanted <= stretch->most ? stretch->wanted : 0;
    usual.forced = max_size(usual.forced, min_size(stretch->wanted + stretch->wanted / 4, stretch->most));
    return usual;
}

void stretch_note_promoted_ahead(stretch_state *stretch, size_t bytes) {
    stretch->promoted_ahead += bytes;
}

/* A stretch does not pay if what a request builds lasts, or if most of it is garbage before the request ends.
 * If it was only too short, or the request was interrupted anyway, the next one shows what it takes. */
void stretch_note_minor(stretch_state *stretch, bool is_at_scope_end, size_t young, size_t promoted,
                        bool has_backlog) {
    promoted += stretch->promoted_ahead;
    const bool most_survived = promoted > young / 2;
    if (stretch->wanted > 0 && young > stretch->usual + stretch->usual / 8 &&
        (most_survived || !is_at_scope_end)) {
        stretch->wanted = 0;
        stretch->scopes_to_pass =
            !most_survived || (is_at_scope_end && !stretch->was_interrupted) ? SCOPES_PASSED : 0;
    }
    stretch->interrupted_bytes += !is_at_scope_end && most_survived ? promoted : 0;
    stretch->promoted_in_backlog = has_backlog ? stretch->promoted_in_backlog + promoted : 0;
    stretch->was_interrupted = !is_at_scope_end;
    stretch->promoted_ahead = 0;
}

bool stretch_note_scope_end(stretch_state *stretch, size_t young) {
    const size_t built = stretch->interrupted_bytes + young;
    const bool could_pay =
        stretch->interrupted_bytes > stretch->usual / 2 && built <= stretch->most && young <= stretch->usual;
    const bool grows = could_pay && stretch->scopes_to_pass == 0;
    stretch->scopes_to_pass -= could_pay && !grows;
    stretch->interrupted_bytes = 0;
    if (grows) {
        stretch->wanted = max_size(stretch->wanted, built);
        stretch->promoted_in_backlog = 0;
    }
    return grows;
}
