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

/* Giving the pages back is the costly part, so it must have happened within the timed operations. */
static void check_dead(const scene *stage) {
    process_require(process_rss_bytes() < stage->count * KIB / 4 + CHURN_BYTES_MAX,
                    "the object's memory was not given back");
}

const shape the_shape = {.count = 1 << 20, .build = build, .check_dead = check_dead};
