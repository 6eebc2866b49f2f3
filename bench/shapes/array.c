/* An array of 10 million declared fields, one of which changes in every operation. */
#include "shape.h"

static char **elements;

static void replace(size_t slot) {
    GC_SCOPE;
    gc_assign(&elements[slot], gc_malloc(ITEM_BYTES, NULL, NULL));
}

static void build(scene *stage) {
    gc_enter();
    elements = gc_array(char *, stage->count);
    gc_link(stage->holder, NULL, (void *)elements);
    gc_leave();
    meter_skip(stage->run); /* max_pause does not cover zeroing a payload */
    for (size_t slot = 0; slot < stage->count; slot++) {
        operation_begin();
        replace(slot);
        operation_end(stage->run);
    }
}

static void change(scene *stage) {
    replace(dice_below(&stage->random, stage->count));
}

const shape the_shape = {.count = 10000000, .build = build, .change = change};
