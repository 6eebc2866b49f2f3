/* Builds a record a few objects at a time. */
#ifndef GENGC_STEADY_RECORD_H
#define GENGC_STEADY_RECORD_H

#include "server.h"

typedef struct {
    const record_shape *shape;
    void **objects; /* has room for all; the first is the head */
    size_t made;
    size_t decorated;
    bool is_flat;     /* the current scope holds each object, and none is another's child */
    void *row_holder; /* the weak container of the record's rows, once it has one */
    size_t bytes;
} record_builder;

/* The current scope holds the head. */
void record_add_object(server *running, record_builder *record);
/* Gives the objects added since the last call their cycles, finalizers, weak entries and rows. */
void record_decorate(server *running, record_builder *record);

#endif
