/* Half a million old rows, and requests that pick 5,000 of them at random. Every operation picks one. The
 * request's scope keeps it, and a young result links it, along with a few hundred others. */
#include "shape.h"

enum { ROWS_PER_REQUEST = 5000, ROWS_PER_RESULT = 250 };

static char **rows;
static gc_stack *request;
static void *result;
static size_t picked;

static void build(scene *stage) {
    rows = peer_new_table(stage->count, stage->holder);
    request = peer_checked(gc_stack_new());
    picked = 0;
    meter_skip(stage->run); /* max_pause does not cover zeroing a payload */
    for (size_t slot = 0; slot < stage->count; slot++) {
        operation_begin();
        rows[slot] = peer_new_text(ITEM_BYTES, rows, slot);
        operation_end(stage->run);
    }
}

/* A request outlasts an operation, so it has a scope stack of its own. */
static void change(scene *stage) {
    gc_stack_use(request);
    if (picked % ROWS_PER_REQUEST == 0) {
        gc_scope_clear();
    }
    if (picked++ % ROWS_PER_RESULT == 0) {
        result = peer_new(ITEM_BYTES, NULL);
    }
    peer_link(result, NULL, gc_keep(rows[dice_below(&stage->random, stage->count)]));
    gc_stack_use(NULL);
}

static void drop(scene *stage) {
    operation_begin();
    gc_stack_free(request);
    operation_end(stage->run);
}

const shape the_shape = {.count = 500000, .build = build, .change = change, .drop = drop, .turns_over = true};
