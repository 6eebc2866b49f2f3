/* A growable array of pointers, on the C library's allocator. A zeroed vector is empty. */
#ifndef GENGC_MODEL_VECTOR_H
#define GENGC_MODEL_VECTOR_H

#include <stddef.h>

typedef struct {
    void **items;
    size_t count;
    size_t capacity;
} vector;

/* Zeroed memory for the model's own records. Aborts if there is none. */
void *record_new(size_t size);

void vector_push(vector *target, void *item);
void vector_append(vector *target, const vector *source);
void *vector_last(const vector *source);
void *vector_pop(vector *source);
/* Removes an item by moving the last one into its place. */
void *vector_take(vector *source, size_t index);
void vector_free(vector *target);

#endif
