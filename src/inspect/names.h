/* What reports call nodes and call sites, and how such a name is written so that it stays text. Where a
 * format cannot carry a byte, which is in a control character or in invalid UTF-8, its reader sees \xNN.
 *
 * Naming a site takes the dynamic loader's lock, whose holder may be waiting for that of a shared heap. So
 * under that lock a site is only written as a placeholder, which names_write_with_sites fills in afterwards.
 */
#ifndef GENGC_INSPECT_NAMES_H
#define GENGC_INSPECT_NAMES_H

#include "base/report.h"
#include "graph/node.h"

#include <stdio.h>

/* Every style but TEXT_PLAIN is for use between double quotes. */
typedef enum { TEXT_PLAIN, TEXT_JSON, TEXT_DOT, TEXT_PROMETHEUS } text_style;

enum { SHORT_TEXT_MAX = 255 };

typedef struct {
    char text[SHORT_TEXT_MAX + sizeof "..."];
} short_text;

typedef struct {
    size_t objects;
    size_t bytes;
    size_t external;
} tally;

static inline void tally_increase(tally *sum, tally more) {
    sum->objects += more.objects;
    sum->bytes += more.bytes;
    sum->external += more.external;
}

static inline size_t tally_size(tally counted) {
    return counted.bytes + counted.external;
}

typedef struct {
    const char *text;
    size_t index; /* in `all` */
    tally counted;
    bool is_placeholder;
} node_name;

/* One record for each distinct text, in scratch memory outside the heap. All zeros is an empty table. */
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

void text_write(FILE *out, const char *text, text_style style);
/* How many bytes text_write writes. */
size_t text_length(const char *text, text_style style);
/* As many whole characters as fit, and then "..." if there were more. */
short_text text_shorten(const char *text, text_style style);

node_name *name_of_text(name_table *names, const char *text);
/* The place of the call that returns to `address`. */
node_name *name_of_site(name_table *names, uintptr_t address);
/* The node's label, or else its type or its kind of weak container, or else its allocation site. */
node_name *name_of_node(name_table *names, const node *subject);
/* A declared word of a typed node, such as session.tokens[2]. */
short_text name_of_field(const node *typed, size_t word);
/* As text_write and text_shorten, but a placeholder stays one. */
void name_write(FILE *out, const node_name *name, text_style style);
short_text name_shorten(const node_name *name, text_style style);
/* Copies text, and puts the name of its site in the place of each placeholder. No lock is held. */
void names_write_with_sites(FILE *out, const char *text, text_style style);
/* Reports GC_ERR_VERIFY, with a cause that may have placeholders. */
void names_report_with_sites(const reporter *errors, const char *call, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void names_free(name_table *names);

/* For qsort and the like, on addresses, or on structs that start with one. */
static inline int compare_addresses(const void *left, const void *right) {
    const uintptr_t first = *(const uintptr_t *)left;
    const uintptr_t second = *(const uintptr_t *)right;
    return (first > second) - (first < second);
}

/* One byte back from a return address is inside the call, and so on its line. */
static inline uintptr_t call_before(uintptr_t return_address) {
    return return_address - 1;
}

#endif
