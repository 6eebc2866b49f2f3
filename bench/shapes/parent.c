/* A parent of 10 million links, one of which changes in every operation. */
#include "shape.h"

static char **children;

static void build(scene *stage) {
    children = peer_new_table(stage->count, stage->holder);
    meter_skip(stage->run); /* max_pause does not cover zeroing a payload */
    for (size_t slot = 0; slot < stage->count; slot++) {
        operation_begin();
        children[slot] = peer_new_text(ITEM_BYTES, children, slot);
        operation_end(stage->run);
    }
}

static void change(scene *stage) {
    const size_t slot = dice_below(&stage->random, stage->count);
    peer_link(children, children[slot], NULL);
    children[slot] = peer_new_text(ITEM_BYTES, children, slot);
}

const shape the_shape = {.count = 10000000, .build = build, .change = change};
