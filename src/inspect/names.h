/* What nodes are called: one record for each distinct text, in scratch memory outside the heap.
 *
 * Naming a site takes the dynamic loader's lock, whose holder may be waiting for that of a shared heap. So
 * under that lock a site is only written as a placeholder, which write_with_sites fills in afterwards. */
#ifndef GENGC_INSPECT_NAMES_H
#define GENGC_INSPECT_NAMES_H

#include "graph/graph.h"
#include "inspect/text.h"

typedef struct {
    size_t objects;
    size_t bytes;
    size_t external;
} tally;

typedef struct {
    const char *text;
    size_t index; /* in `all` */
    tally counted;
    bool is_placeholder;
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
    bool leaves_placeholders;
} name_table;

node_name *name_of_text(name_table *names, const char *text);
/* The place of the call that returns to `address`. */
node_name *name_of_site(name_table *names, uintptr_t address);
/* The node's label, or else its kind of weak container, or else its allocation site. */
node_name *name_of_node(name_table *names, const node *subject);
/* As text_write and text_shorten, but a placeholder stays one. */
void name_write(FILE *out, const node_name *name, text_style style);
short_text name_shorten(const node_name *name, text_style style);
/* Copies text that those two have had a part in. No lock is held. */
void write_with_sites(FILE *out, const char *text, text_style style);
/* Reports GC_ERR_VERIFY, with such text as the cause. */
void report_with_sites(const reporter *errors, const char *call, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void names_free(name_table *names);

#endif
