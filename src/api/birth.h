/* The slow path that every call which makes an object shares. */
#ifndef GENGC_API_BIRTH_H
#define GENGC_API_BIRTH_H

#include "api/arguments.h"

typedef struct {
    const char *call;
    size_t size;
    size_t alignment; /* 0, or a power of two up to LARGE_ALIGNMENT_MAX */
    bool zeroed;
    void *parent;
    bool is_held_by_caller; /* and so by no parent or scope */
    gc_finalizer finalizer;
    label labelled;
    node *argument; /* is kept alive during the call, as the parent is */
} birth;

#define CALLER ((label){.site = __builtin_return_address(0)})

/* False, after a report, for a size past the limit. */
bool size_is_allowed(const gc_heap *heap, const char *call, size_t size);
void report_no_memory_for_object(gc_heap *heap, const char *call, size_t size);

/* Makes the object and gives it to its parent or the scope. NULL after a report, with errno set. */
node *birth_node(gc_heap *heap, const birth *request);
/* The same on the current heap, returning the payload. */
void *birth_object(const birth *request);

/* These two check the alignment first. */
node *birth_aligned_node(gc_heap *heap, const birth *request);
void *birth_aligned_object(const birth *request);

#endif
