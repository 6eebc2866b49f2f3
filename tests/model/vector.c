#include "vector.h"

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

void vector_push(vector *target, void *item) {
    if (target->count == target->capacity) {
        target->capacity = 2 * target->capacity + 4;
        target->items = (void **)or_abort(realloc((void *)target->items, target->capacity * sizeof item));
    }
    target->items[target->count++] = item;
}

void vector_append(vector *target, const vector *source) {
    for (size_t i = 0; i < source->count; i++) {
        vector_push(target, source->items[i]);
    }
}

void *vector_last(const vector *source) {
    return source->items[source->count - 1];
}

void *vector_pop(vector *source) {
    return source->items[--source->count];
}

void *vector_take(vector *source, size_t index) {
    void *const item = source->items[index];
    source->items[index] = vector_pop(source);
    return item;
}

void vector_free(vector *target) {
    free((void *)target->items);
    *target = (vector){0};
}
