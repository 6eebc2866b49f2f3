/* What a key can hold. Every constructor in this folder returns NULL when memory runs out.
 *
 * Objects with links come from gc_calloc, and plain bytes from gc_malloc. */
#ifndef KV_STORE_VALUE_H
#define KV_STORE_VALUE_H

#include "protocol/slice.h"

typedef enum { KIND_STRING, KIND_LIST, KIND_HASH, KIND_SET } value_kind;

enum { STAMP_MASK = (1 << 30) - 1 };

/* The first member of a string, a list and a table. */
typedef struct {
    value_kind kind : 2;
    uint32_t stamp : 30; /* the `stores` of the table that it was put into, at that time */
} value;

typedef struct {
    value header;
    uint32_t length;
    char bytes[];
} string;

string *string_new(slice text, void *parent);

static inline slice string_text(const string *text) {
    return (slice){text->bytes, text->length};
}

#endif
