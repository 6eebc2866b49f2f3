/* A list of 10 million nodes. */
#include "shape.h"

static void build(scene *stage) {
    void **last = stage->holder;
    for (size_t made = 0; made < stage->count; made++) {
        operation_begin();
        *last = peer_new_table(1, last);
        last = *last;
        operation_end(stage->run);
    }
}

const shape the_shape = {.count = 10000000, .build = build};
