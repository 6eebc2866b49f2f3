/* Everything that leads to a node: the holds that are roots, and the edges from other nodes. */
#ifndef GENGC_INSPECT_EDGES_H
#define GENGC_INSPECT_EDGES_H

#include "collect/heap.h"

/* The roots come first. An earlier kind makes a better answer to why an object is alive. */
typedef enum {
    EDGE_ROOT,
    EDGE_HANDLE,
    EDGE_SCOPE,
    EDGE_CALL,    /* an argument of the call under way, or the object being finalized */
    EDGE_WAITING, /* for its finalizer to run */
    EDGE_PERMANENT,
    EDGE_ARMED, /* no root, but a collection keeps the node for its finalizer */
    EDGE_LINK,
    EDGE_KEY_TO_VALUE, /* an ephemeron holds its value only while `partner` lives too */
    EDGE_TABLE_TO_VALUE,
    EDGE_WEAK
} edge_kind;

/* What snapshots call each kind of root. */
extern const char *const root_names[EDGE_ARMED];

typedef struct {
    edge_kind kind;
    const node *target;
    union {
        const gc_handle *handle;
        const node *partner;
        struct {
            const gc_stack *stack;
            size_t depth;
        };
    };
} edge;

typedef struct {
    void (*visit)(void *context, const edge *found);
    void *context;
} edge_visitor;

/* The roots of a heap at one moment. Other threads may release handles meanwhile, and it stays the same. */
typedef struct {
    const gc_heap *heap;
    uintptr_t *released_handles; /* sorted */
    size_t released_count;
} root_set;

/* False without memory; root_set_free is due either way. */
bool root_set_init(root_set *roots, const gc_heap *heap);
void root_set_free(root_set *roots);

/* `kind` is at most EDGE_ARMED. Both may give a target more than once. */
void roots_each(const root_set *roots, edge_kind kind, edge_visitor to);
void edges_each(const gc_heap *heap, const node *source, edge_visitor to);

#endif
