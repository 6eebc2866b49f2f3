/* One object of 1 GiB with every page written. */
#include "shape.h"

enum { KIB = 1024, CHURN_BYTES_MAX = 64 << 20 };

static void build(scene *stage) {
    operation_begin();
    char *const giant = peer_new_bytes(stage->count * KIB, stage->holder);
    operation_end(stage->run);
    text_fill(giant, stage->count * KIB, 0);
    meter_skip(stage->run);
}

/* Giving the pages back is the costly part, so it must happen within the timed operations. */
static bool lingers(const scene *stage) {
    return gc_stats().committed_bytes > CHURN_BYTES_MAX ||
           process_rss_bytes() > stage->count * KIB / 4 + CHURN_BYTES_MAX;
}

const shape the_shape = {.count = 1 << 20, .build = build, .lingers = lingers};
