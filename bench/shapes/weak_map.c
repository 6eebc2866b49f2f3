/* A million values of a weak map, which outlives them. */
#include "shape.h"

static gc_weak_map *map;

static void build(scene *stage) {
    map = peer_checked(gc_weak_map_new(GC_ROOT));
    for (size_t made = 0; made < stage->count; made++) {
        operation_begin();
        gc_weak_map_put(map, &made, sizeof made, peer_new_text(ITEM_BYTES, stage->holder, made));
        operation_end(stage->run);
    }
}

static void check_dead(const scene *stage) {
    (void)stage;
    process_require(gc_weak_map_count(map) == 0, "the weak map still has an entry");
}

const shape the_shape = {.count = 1000000, .build = build, .check_dead = check_dead};
