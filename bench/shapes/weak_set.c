/* A million members of a weak set, which outlives them. */
#include "shape.h"

static struct gc_weak_table *set;

static void build(scene *stage) {
    set = peer_checked(gc_weak_table(GC_ROOT));
    for (size_t made = 0; made < stage->count; made++) {
        operation_begin();
        gc_link(set, NULL, peer_new_text(ITEM_BYTES, stage->holder, made));
        operation_end(stage->run);
    }
}

static void check_dead(const scene *stage) {
    (void)stage;
    process_require(gc_weak_next(set, NULL) == NULL, "the weak set still has a member");
}

const shape the_shape = {.count = 1000000, .build = build, .check_dead = check_dead};
