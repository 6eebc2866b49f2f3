/* The types of typed objects. The process keeps one record of each distinct description for as long as it
 * runs, so an object may outlive the module that declared its type. Any thread may use them, with no lock. */
#ifndef GENGC_GRAPH_TYPE_H
#define GENGC_GRAPH_TYPE_H

#include "graph/node.h"

/* A typed object counts its words in 32 bits. */
enum { TYPES_MAX = 1 << 20, TYPES_PER_PAGE = 1024, ARRAY_NUMBER = GENGC_ARRAY_CODE >> 8 };
#define TYPED_SIZE_MAX ((size_t)16 << 30)

/* The low byte of a type's code says what it declares past the words that a node's header has bits for. Any
 * lower value is the word from which on it declares all, and it then has no field in between. */
enum { CODE_IRREGULAR = 254, CODE_NO_MORE = 255 };

#define NO_TAIL SIZE_MAX

/* The words of a payload from `first` up to `end`. */
typedef struct {
    size_t first;
    size_t end;
} word_range;

typedef struct type_record {
    const struct type_record *next_in_bucket;
    uint64_t hash;
    gc_type description;
    size_t tail_word; /* or NO_TAIL */
    size_t range_count;
    const word_range *ranges; /* of its declared fields: in order, and no two touch */
} type_record;

/* The type of gc_array. */
extern HIDDEN const type_record array_type;
/* All others. Outside type.c only the debugger reads it. */
extern HIDDEN _Atomic(const type_record **) types_by_number[TYPES_MAX / TYPES_PER_PAGE];

typedef struct {
    char text[256];
} type_fault;

/* Finds or makes the record, and sets the description's shape. After NULL, `fault` says what is wrong with
 * the description, or is empty if there was no memory. */
const type_record *type_declare(gc_type *description, type_fault *fault);
const type_record *type_with_code(cell_id code);
/* For when the library is unloaded. No heap is left. */
void types_free_all(void);

/* The first range that ends after `word`, less what lies before that word. It is empty if there is none. */
word_range type_range_from(const type_record *type, size_t word);
/* The field that has a declared word. */
const gc_field *type_field_at(const type_record *type, size_t word);

static inline gengc_shape type_shape(const type_record *type) {
    return (gengc_shape){type->description.shape};
}

/* NULL unless the description has been declared. The acquire pairs with the release in type_declare. */
static inline const type_record *type_of_description(const gc_type *description) {
    const gengc_shape shape = {__atomic_load_n(&description->shape, __ATOMIC_ACQUIRE)};
    return shape.whole ? type_with_code(shape.parts[GENGC_TYPE_CODE]) : NULL;
}

/* The least that an object of the type may have. */
static inline size_t type_fixed_size(const type_record *type) {
    return type->tail_word == NO_TAIL ? type->description.size : type->tail_word * sizeof(void *);
}

#endif
