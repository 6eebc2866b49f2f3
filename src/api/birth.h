/* The slow path that every call which makes an object shares. */
#ifndef GENGC_API_BIRTH_H
#define GENGC_API_BIRTH_H

#include "api/heap.h"
#include "graph/notes.h"

typedef struct {
    const char *call;
    size_t size;
    bool zeroed;
    void *parent;
    gc_finalizer finalizer;
    label labelled;
    node *argument; /* kept alive while it allocates, beside the parent */
} birth;

#define CALLER ((label){.site = __builtin_return_address(0)})

/* Reports a size past the limit. */
bool size_is_allowed(const collector *gc, const char *call, size_t size);
void report_no_memory_for_object(collector *gc, const char *call, size_t size);

/* Makes the object and gives it to its parent or the scope. NULL after a report, with errno set. */
node *birth_node(collector *gc, const birth *request);
/* The same on the current heap, returning the payload. */
void *birth_object(const birth *request);

#endif
