/* A million keys of an ephemeron table, which outlives them, each with a value of its own. */
#include "shape.h"

static gc_ephemerons *table;

static void build(scene *stage) {
    table = peer_checked(gc_ephemerons_new(GC_ROOT));
    for (size_t made = 0; made < stage->count; made++) {
        operation_begin();
        char *const key = peer_new_text(ITEM_BYTES, stage->holder, made);
        gc_ephemerons_put(table, key, peer_new_text(ITEM_BYTES, NULL, made));
        operation_end(stage->run);
    }
}

static void check_dead(const scene *stage) {
    (void)stage;
    process_require(gc_ephemerons_count(table) == 0, "the ephemeron table still has an entry");
}

const shape the_shape = {.count = 1000000, .build = build, .check_dead = check_dead};
