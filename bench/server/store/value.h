/* What a key can hold. Every constructor in this folder returns an object that the current scope holds,
 * or NULL when memory runs out. */
#ifndef KV_STORE_VALUE_H
#define KV_STORE_VALUE_H

#include "protocol/slice.h"
#include <stdatomic.h>

typedef enum { KIND_STRING, KIND_LIST, KIND_HASH, KIND_SET } value_kind;

/* A stamp is the `stores` of the table that the value was put into, when that was or when it last got a
 * second chance. */
enum { KIND_MASK = 3, WAS_READ = 4, STAMP_SHIFT = 3, STAMP_MASK = UINT32_MAX >> STAMP_SHIFT };

/* The first member of a string, a list and a table. */
typedef struct {
    _Atomic uint32_t bits; /* its kind, WAS_READ and its stamp; readers set the flag with no lock */
} value;

static inline uint32_t value_bits(const value *held) {
    return atomic_load_explicit(&held->bits, memory_order_relaxed);
}

static inline value_kind kind_of(const value *held) {
    return (value_kind)(value_bits(held) & KIND_MASK);
}

static inline void value_set(value *held, value_kind kind, uint32_t stamp) {
    atomic_store_explicit(&held->bits, kind | stamp << STAMP_SHIFT, memory_order_relaxed);
}

/* Only the first read after each stamp writes. */
static inline void value_note_read(value *held) {
    if (!(value_bits(held) & WAS_READ)) {
        atomic_fetch_or_explicit(&held->bits, WAS_READ, memory_order_relaxed);
    }
}

typedef struct {
    value header;
    uint32_t length;
    char bytes[];
} string;

string *string_new(slice text);

static inline slice string_text(const string *text) {
    return (slice){text->bytes, text->length};
}

#endif
