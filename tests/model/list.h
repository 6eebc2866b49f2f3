/* A growable array of pointers, on the C library's allocator. A zeroed list is empty. */
#ifndef GENGC_MODEL_LIST_H
#define GENGC_MODEL_LIST_H

#include <stddef.h>

typedef struct {
    void **items;
    size_t count;
    size_t capacity;
} list;

/* Zeroed memory for the model's own records. Aborts if there is none. */
void *record_new(size_t size);

void list_push(list *target, void *item);
void list_append(list *target, const list *source);
void *list_last(const list *source);
void *list_pop(list *source);
/* Removes an item by moving the last one into its place. */
void *list_take(list *source, size_t index);
void list_free(list *target);

#endif
