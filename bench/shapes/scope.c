/* A scope of 5 million entries, which stays open around other operations and is then left. */
#include "shape.h"

static void build(scene *stage) {
    gc_enter();
    for (size_t made = 0; made < stage->count; made++) {
        peer_new_text(ITEM_BYTES, NULL, made);
        meter_count_operation(stage->run);
    }
}

static void drop(scene *stage) {
    operation_end(stage->run);
}

const shape the_shape = {.count = 5000000, .build = build, .drop = drop};
