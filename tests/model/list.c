#include "list.h"

#include <stdio.h>
#include <stdlib.h>

static void *or_abort(void *memory) {
    if (memory == NULL) {
        perror("model");
        abort();
    }
    return memory;
}

void *record_new(size_t size) {
    return or_abort(calloc(1, size));
}

void list_push(list *target, void *item) {
    if (target->count == target->capacity) {
        target->capacity = 2 * target->capacity + 4;
        target->items = (void **)or_abort(realloc((void *)target->items, target->capacity * sizeof item));
    }
    target->items[target->count++] = item;
}

void list_append(list *target, const list *source) {
    for (size_t i = 0; i < source->count; i++) {
        list_push(target, source->items[i]);
    }
}

void *list_last(const list *source) {
    return source->items[source->count - 1];
}

void *list_pop(list *source) {
    return source->items[--source->count];
}

void *list_take(list *source, size_t index) {
    void *const item = source->items[index];
    source->items[index] = list_pop(source);
    return item;
}

void list_free(list *target) {
    free((void *)target->items);
    *target = (list){0};
}
