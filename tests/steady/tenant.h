/* One part of a server: it holds a fixed number of records, and keeps building one in place of another. */
#ifndef GENGC_STEADY_TENANT_H
#define GENGC_STEADY_TENANT_H

#include "record.h"

typedef struct {
    void *head;   /* NULL while the slot is empty */
    witness last; /* the object that is furthest from the head */
    size_t bytes;
    union {
        gc_handle *handle;
        gc_stack *stack;
        void *key;
    };
} slot;

typedef struct {
    const tenant_plan *plan;
    void *owner; /* the object or table that holds the records */
    slot *slots;
    size_t started; /* records ever */
    slot *building;
    record_builder record;
} tenant;

void tenant_open(server *running, tenant *part, const tenant_plan *plan);
/* Adds a few objects to the record that it is building. */
void tenant_take_turn(server *running, tenant *part);
bool tenant_is_full(const tenant *part);
void tenant_close(tenant *part);

#endif
