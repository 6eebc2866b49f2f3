/* What a seed stands for: a server's options, its lasting data, and the data that it keeps replacing. */
#ifndef GENGC_STEADY_PLAN_H
#define GENGC_STEADY_PLAN_H

#include "model/choices.h"

#include <stdio.h>

typedef enum { ACYCLIC, HEAD_LINKS_ITSELF, CHILDREN_LINK_BACK } cycle_style;

/* How a weak container refers to an object of a record. */
typedef enum { BY_WEAK_REF, IN_WEAK_SET, IN_WEAK_MAP, AS_EPHEMERON_KEY, WEAK_STYLES } weak_style;

/* How an object refers to rows: itself, through the scope, or through a container that its record owns. */
typedef enum { ROWS_LINKED, ROWS_KEPT, ROWS_IN_SET, ROWS_IN_MAP, ROWS_IN_EPHEMERONS, ROW_STYLES } row_style;

/* A tree of objects. Each field named `..._every` picks every Nth object from the head on, or none for 0. */
typedef struct {
    size_t objects;
    size_t fan_out;
    size_t least_size;
    size_t most_size;
    size_t size_bits; /* if not 0, sizes are up to 2^size_bits, small ones being as likely as large ones */
    size_t alignment_bits;
    bool is_shrunk;     /* gc_realloc shrinks the objects that it picks, instead of growing them */
    size_t typed_every; /* but never the head, nor an object that is resized, aligned or needs links */
    cycle_style cycles;
    size_t finalizer_every;
    size_t realloc_every;
    size_t weak_every;
    weak_style weak;
    size_t rows_every;
    size_t rows_each;
    row_style rows;
    size_t external_bytes; /* of the head */
} record_shape;

typedef enum {
    IN_TABLE,
    IN_RING,
    IN_QUEUE,
    IN_DOUBLY_LINKED_QUEUE,
    ON_ROOT,
    BY_HANDLES,
    BY_STACKS,
    AS_EPHEMERON_VALUES,
    HOLDER_KINDS
} holder_kind;

/* One part of a server: `capacity` records of one shape, which it keeps replacing. */
typedef struct {
    record_shape record;
    holder_kind holder;
    size_t capacity;
    size_t objects_per_turn;
    bool decorates_later; /* a turn allocates all its objects first, and then does all the rest */
} tenant_plan;

/* A stretch of calls on the rows, in which nothing is allocated. */
typedef enum {
    REWIRING,
    KEEPING,
    HOLDING,
    PARKING,
    ARMING,
    PUTTING_WEAKLY,
    ITERATING,
    INTERLUDE_KINDS
} interlude_kind;

enum { TENANTS_MAX = 4, OPTIONS_SIZE = 256 };

/* Each field named `..._odds` is the chance after a request, as one in N, or none for 0. */
typedef struct {
    char options[OPTIONS_SIZE];
    size_t soft_limit_percent; /* of the peak of reachable bytes; 0 is no limit */
    size_t hard_limit_percent;
    size_t rows; /* small objects that stay from start to end */
    size_t tenant_count;
    tenant_plan tenants[TENANTS_MAX];
    size_t turns_per_request;
    size_t interlude_calls;
    interlude_kind interlude;
    size_t step_odds;
    bool requests_majors;
    bool collects;
} server_plan;

/* `scale` multiplies the lasting data. */
server_plan plan_choose(choices *source, size_t scale);
/* Gives half of all servers one more tenant, whose objects have any size up to 16 MiB. */
void plan_add_buffers(server_plan *plan, choices *source, size_t scale);
/* Has each tenant make some or all of its objects typed. */
void plan_add_types(server_plan *plan, choices *source);
void plan_print(const server_plan *plan, FILE *out);

#endif
