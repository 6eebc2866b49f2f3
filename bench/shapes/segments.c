/* A queue of a million items in linked segments of 64. Every operation adds an item, and the oldest segment
 * goes when the newest is full. */
#include "shape.h"

enum { SEGMENT_ITEMS = 64 };

typedef struct segment {
    struct segment *next;
    size_t length;
    char *items[SEGMENT_ITEMS];
} segment;

static segment *oldest;
static segment *newest;

static segment *segment_new(void *owner) {
    segment *const fresh = peer_new(sizeof *fresh, owner);
    *fresh = (segment){0};
    return fresh;
}

static void push(void) {
    if (newest->length == SEGMENT_ITEMS) {
        newest = newest->next = segment_new(newest);
    }
    newest->items[newest->length] = peer_new_text(ITEM_BYTES, newest, newest->length);
    newest->length++;
}

static void build(scene *stage) {
    oldest = newest = segment_new(stage->holder);
    for (size_t made = 0; made < stage->count; made++) {
        operation_begin();
        push();
        operation_end(stage->run);
    }
}

static void change(scene *stage) {
    push();
    if (newest->length == 1) {
        peer_link(stage->holder, oldest, oldest->next);
        oldest = oldest->next;
    }
}

const shape the_shape = {.count = 1000000, .build = build, .change = change, .turns_over = true};
