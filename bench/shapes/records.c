/* A cache of records that have a million fields between them, 100 each. Every operation adds a field to a new
 * record, which replaces one at random when it is full. */
#include "shape.h"

enum { RECORD_FIELDS = 100 };

static char ***cache;
static size_t slots;
static char **filling;
static size_t filled;

/* Returns the record that this has completed, or NULL. The cache links it already. */
static char **add_field(void) {
    if (filled == 0) {
        filling = peer_new_table(RECORD_FIELDS, cache);
    }
    filling[filled] = peer_new_text(ITEM_BYTES, filling, filled);
    filled = (filled + 1) % RECORD_FIELDS;
    return filled == 0 ? filling : NULL;
}

static void build(scene *stage) {
    slots = (stage->count + RECORD_FIELDS - 1) / RECORD_FIELDS;
    cache = peer_new_table(slots, stage->holder);
    filled = 0;
    meter_skip(stage->run); /* max_pause does not cover zeroing a payload */
    for (size_t made = 0; made < slots * RECORD_FIELDS; made++) {
        operation_begin();
        cache[made / RECORD_FIELDS] = add_field();
        operation_end(stage->run);
    }
}

static void change(scene *stage) {
    char **const complete = add_field();
    if (complete != NULL) {
        const size_t slot = dice_below(&stage->random, slots);
        peer_link(cache, cache[slot], NULL);
        cache[slot] = complete;
    }
}

const shape the_shape = {.count = 1000000, .build = build, .change = change, .turns_over = true};
