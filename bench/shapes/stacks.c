/* 100,000 parked coroutine stacks, each inside two scopes. Every operation resumes one for a moment. */
#include "shape.h"

#include <stdlib.h>

enum { SCOPES = 2, OBJECTS_PER_SCOPE = 4 };

static gc_stack **stacks;

static void open_scope(void) {
    gc_enter();
    for (size_t made = 0; made < OBJECTS_PER_SCOPE; made++) {
        peer_new_text(ITEM_BYTES, NULL, made);
    }
}

static void build(scene *stage) {
    stacks = peer_checked(calloc(stage->count, sizeof *stacks));
    meter_skip(stage->run);
    for (size_t index = 0; index < stage->count; index++) {
        stacks[index] = peer_checked(gc_stack_new());
        gc_stack_use(stacks[index]);
        for (size_t depth = 0; depth < SCOPES; depth++) {
            open_scope();
        }
        gc_stack_use(NULL);
        meter_count_operation(stage->run);
    }
}

static void change(scene *stage) {
    gc_stack_use(stacks[dice_below(&stage->random, stage->count)]);
    gc_leave();
    open_scope();
    gc_stack_use(NULL);
}

static void drop(scene *stage) {
    for (size_t index = 0; index < stage->count; index++) {
        gc_stack_free(stacks[index]);
        meter_count_operation(stage->run);
    }
    free(stacks);
    meter_skip(stage->run);
}

const shape the_shape = {.count = 100000, .build = build, .change = change, .drop = drop};
