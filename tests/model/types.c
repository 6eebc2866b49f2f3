#include "types.h"

enum { WORDS_MAX = 1 << 20 };

typedef struct {
    void *words[WORDS_MAX];
} any_owner;

typedef struct {
    void *left;
    uintptr_t other;
    void *right;
} pair;
GC_TYPE(pair, left, right);

typedef struct {
    _Alignas(64) void *children[7];
    uintptr_t other;
} aligned;
GC_TYPE(aligned, children);

/* A header has bits for the first 32 words only. */
typedef struct {
    void *first[3];
    uintptr_t gap[27];
    void *middle[6];
    uintptr_t other;
    void *last;
} irregular;
GC_TYPE(irregular, first, middle, last);

/* It is too wide to be freed early in one step. */
typedef struct {
    void *first[200];
    uintptr_t gap[20];
    void *last[200];
} medium;
GC_TYPE(medium, first, last);

/* It is born old. */
typedef struct {
    void *first[700];
    uintptr_t gap[100];
    void *last[700];
} large;
GC_TYPE(large, first, last);

typedef struct {
    uintptr_t length;
    void *name;
    void *items[];
} tailed;
GC_TYPE_WITH_TAIL(tailed, items, name);

typedef struct {
    void *first[33];
    uintptr_t gap[2];
    void *middle;
    uintptr_t other;
    void *items[];
} irregular_tailed;
GC_TYPE_WITH_TAIL(irregular_tailed, items, first, middle);

/* The macros are used, and not the functions behind them, so that their inline cases run. */
#define FIXED(type)                                                                                          \
    static void *make_##type(size_t tail_count) {                                                            \
        (void)tail_count;                                                                                    \
        return gc_make(type);                                                                                \
    }                                                                                                        \
    static void *make_##type##_in(void *owner, size_t word) {                                                \
        return gc_make_in((any_owner *)owner, words[word], type);                                            \
    }                                                                                                        \
    static const object_type type##_type = {&gengc_type_##type, make_##type, make_##type##_in}

#define TAILED(type)                                                                                         \
    static void *make_##type(size_t tail_count) {                                                            \
        return gc_make_with_tail(type, tail_count);                                                          \
    }                                                                                                        \
    static const object_type type##_type = {&gengc_type_##type, make_##type, NULL}

FIXED(pair);
FIXED(aligned);
FIXED(irregular);
FIXED(medium);
FIXED(large);
TAILED(tailed);
TAILED(irregular_tailed);

static void *make_array(size_t count) {
    return (void *)gc_array(void *, count);
}

static const gc_field elements = {"elements", 0, GC_TAIL};
static const gc_type array = {"array", 0, sizeof(void *), &elements, 1, 0};
static const object_type array_type = {&array, make_array, NULL};

const object_type *pick_type(model *m) {
    static const object_type *const types[] = {
        &pair_type,   &pair_type,  &pair_type,   &aligned_type, &irregular_type,
        &medium_type, &large_type, &tailed_type, &tailed_type,  &irregular_tailed_type,
        &array_type,  &array_type, &array_type};
    return CHOOSE_FROM(&m->source, types);
}

bool type_has_tail(const object_type *type) {
    return type->description->fields[0].count == GC_TAIL;
}

bool word_holds(const object *owner, size_t word) {
    if (owner->type == NULL) {
        return true;
    }
    const gc_type *const description = owner->type->description;
    for (size_t i = 0; i < description->field_count; i++) {
        const size_t first = description->fields[i].offset / sizeof(void *);
        if (word >= first && word - first < description->fields[i].count) {
            return true;
        }
    }
    return false;
}

void *malloc_in_word(void *owner, size_t word, size_t size) {
    return gc_malloc_in((any_owner *)owner, words[word], size);
}

void store_in_word(void *owner, size_t word, void *value) {
    gc_store((any_owner *)owner, words[word], value);
}
