/* What nodes are called: one record for each distinct text, in scratch memory outside the heap. */
#ifndef GENGC_INSPECT_NAMES_H
#define GENGC_INSPECT_NAMES_H

#include "graph/graph.h"

typedef struct {
    size_t objects;
    size_t bytes;
    size_t external;
} tally;

typedef struct {
    const char *text;
    size_t index; /* in `all` */
    tally counted;
} node_name;

/* All zeros is an empty table. */
typedef struct {
    void *by_text; /* trees of <search.h> */
    void *by_site;
    node_name **all;
    size_t count;
    size_t capacity;
    node_name spare; /* stands in for any name that there was no memory for */
    bool out_of_memory;
} name_table;

node_name *name_of_text(name_table *names, const char *text);
/* The place of the call that returns to `address`. */
node_name *name_of_site(name_table *names, uintptr_t address);
/* The node's label, or else its kind of weak container, or else its allocation site. */
node_name *name_of_node(name_table *names, const node *subject);
void names_free(name_table *names);

#endif
