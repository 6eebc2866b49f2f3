/* A million finalizable objects. */
#include "shape.h"

static size_t finalized;

static void finalize(void *object) {
    (void)object;
    finalized++;
}

static void build(scene *stage) {
    finalized = 0;
    for (size_t made = 0; made < stage->count; made++) {
        operation_begin();
        text_fill(peer_checked(gc_malloc(ITEM_BYTES, stage->holder, finalize)), ITEM_BYTES, made);
        operation_end(stage->run);
    }
}

static void check_dead(const scene *stage) {
    process_require(finalized == stage->count, "not every object was finalized once");
}

const shape the_shape = {.count = 1000000, .build = build, .check_dead = check_dead};
