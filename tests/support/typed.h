/* The types that tests of typed objects share. */
#ifndef GENGC_TESTS_TYPED_H
#define GENGC_TESTS_TYPED_H

#include <gengc/gc.h>

typedef struct session {
    struct session *next;
    struct session *recent; /* holds nothing */
    void *data;
    char *tokens[4];
    long id;
} session;
GC_TYPE(session, next, data, tokens);

typedef struct {
    size_t length;
    char *name;
    void *items[];
} vector;
GC_TYPE_WITH_TAIL(vector, items, name);

/* Its fields lie too far apart for a node's header to show them. */
typedef struct {
    void *first;
    char gap[400];
    struct {
        long number;
        void *middle[3];
    } inner;
    char rest[2000];
    void *last;
} sparse;
GC_TYPE(sparse, last, inner.middle, first);

#endif
