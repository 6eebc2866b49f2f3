/* Each line of these files that gengc-check has to list says "listed". */
#include <gengc/gc.h>
#include <stdatomic.h>
#include <string.h>

typedef struct cell {
    struct cell *next;
    struct cell *kids[2];
    struct cell **items;
    char *text;
    void (*callback)(void);
    gc_handle *handle;
    FILE *log; /* gengc: plain */
    /* gengc: plain */
    const char *literal;
    long number;
    char name[8];
} cell;

typedef struct {
    cell *left, *right;
} pair;

typedef struct {
    int x, y;
    void (*draw)(void);
} point;

typedef struct {
    point at;
    pair pairs[2];
} nest;

typedef struct { /* gengc: plain */
    const char *start;
} view;

typedef struct record {
    struct record *next, *previous;
    pair declared, undeclared;
    cell *slots[2], *spares[2];
    cell **vector;
    union {
        cell *as_cell;
        char *as_text;
    };
    cell *tail[];
} record;

typedef struct {
    char *borrowed;
} leaf;

static inline void store_in_a_header(cell *owner) {
    owner->next = NULL; /* listed */
}
