/* The types that the model makes objects of. Each is whole words, and the shadow has a `field` for each. */
#ifndef GENGC_MODEL_TYPES_H
#define GENGC_MODEL_TYPES_H

#include "model.h"

typedef struct object_type {
    const gc_type *description;
    void *(*make)(size_t tail_count);
    void *(*make_in)(void *owner, size_t word); /* NULL for a type with a tail */
} object_type;

const object_type *pick_type(model *m);
bool type_has_tail(const object_type *type);
/* Whether a word of an object of kind FIELDS holds what it points to. With no type, each does. */
bool word_holds(const object *owner, size_t word);

/* gc_malloc_in and gc_store, for a field that is known by its number. */
void *malloc_in_word(void *owner, size_t word, size_t size);
void store_in_word(void *owner, size_t word, void *value);

#endif
