/* The shadow of a heap: what the calls made so far say that it must, and may, contain.
 *
 * The model never knows when the collector runs. So it keeps bounds: an object that is not reachable may be
 * reclaimed, finalized or cleared from weak containers at any time, and an explicit collection makes the
 * bounds meet. */
#ifndef GENGC_MODEL_MODEL_H
#define GENGC_MODEL_MODEL_H

#include "choices.h"
#include "vector.h"

#include <gengc/gc.h>

/* A reading of the model's clock, which orders events. 0 is never. */
typedef uint64_t moment;

typedef enum { PLAIN, FIELDS, WEAK_SET, WEAK_REF, WEAK_MAP, EPHEMERONS } object_kind;

typedef enum {
    REACHABLE, /* from the root, a scope or a handle: calls may name it */
    RETAINED,  /* only from an object whose finalizer has yet to run: it must stay intact */
    DEAD,      /* may be reclaimed; until then a weak read can bring it back */
    RECLAIMED  /* known to be gone */
} liveness;

typedef struct {
    gc_finalizer function; /* NULL when not armed */
    moment armed;
    moment suspect; /* since when a collection may have found the object dead */
    bool due;       /* a collection must have found it dead */
    moment batch;   /* which collection, where that is known */
} arming;

/* A pointer that only the library writes. */
typedef struct {
    void *value;
    struct object *target; /* NULL if the value stands for no object */
} field;

typedef struct object {
    void *address;
    unsigned serial;
    object_kind kind;
    liveness state;
    unsigned alignment_bits;
    size_t usable;
    size_t external;
    vector links;   /* of object, once for each link */
    vector entries; /* of entry, in a weak container */
    field *fields;  /* all of the payload, if the kind is FIELDS */
    size_t field_count;
    const struct object_type *type; /* NULL unless it is typed */
    uint64_t cursor;
    bool iterating;
    arming finalizer;
    bool has_destructor;
    bool is_in_fields;   /* some field has pointed to it, so it moves only by call_move_held */
    bool may_have_stuck; /* it moved while a field pointed to it, so perhaps only a major frees it */
    bool frozen;
    bool seen_old;
    bool linked; /* by an object that is not dead */
    bool doomed; /* the collection being checked must reclaim it */
    moment visited;
} object;

typedef struct {
    object *target;     /* what is held weakly: a member, a value, or an ephemeron's key */
    object *dependent;  /* an ephemeron's value */
    uint32_t map_key;   /* see map_key.h */
    size_t least, most; /* bounds on how often the entry is there */
    moment added;
    bool owed; /* the iteration under way has yet to yield it */
    bool seen; /* it has done so */
} entry;

typedef struct {
    vector held, escaping; /* of object */
} scope;

typedef struct {
    gc_stack *real;
    vector scopes; /* of scope; the first is depth 0 */
} scope_stack;

typedef struct {
    gc_handle *real;
    object *target;
} handle;

enum { CALL_KINDS_MAX = 80, RECENT_COUNT = 4, OUTSIDE_FIELDS = 40, PLAYERS_MAX = 4 };

typedef struct player player; /* see threads.h */

/* What one run favours. Leaving much out lets the rest reach states that an even mix would undo. */
typedef struct {
    size_t weights[CALL_KINDS_MAX];
    size_t changing_options; /* a bit for each setting in calls_options.c */
    size_t size_bits;        /* sizes are below 2^size_bits */
    size_t crowd_bits;       /* and so are the counts of calls made in bulk */
    size_t finalizer_calls;  /* the most calls that a finalizer makes */
    /* Each of these happens once in so many times, or never for 0. */
    size_t arm_odds, own_scope_odds, slice_odds, verify_odds, audit_odds;
} profile;

typedef enum { NO_FINALIZERS, AUTOMATIC_FINALIZERS, REQUESTED_FINALIZERS, EXIT_FINALIZERS } finalizer_window;

typedef struct model model;
struct model {
    choices source;
    profile favours;
    bool tracing;
    const char *call_name;
    size_t calls_made, calls_allowed;
    size_t effort; /* roughly the objects visited by all traversals and checks */
    moment clock;

    vector records;   /* of every object ever made */
    vector present;   /* of those not known to be reclaimed */
    vector reachable; /* of those that calls may name */
    void *by_address; /* a tsearch tree of the present objects */
    object *recent[RECENT_COUNT];
    object root;
    object outside[2]; /* stand for fields that are roots: the locals below, and some from malloc */
    void *locals[OUTSIDE_FIELDS];
    vector destructible; /* of the objects whose destructors have yet to run */
    vector arguments;    /* of object: held by a call in progress */
    vector handles;
    vector stacks; /* each thread's own has no `real` */
    scope_stack *stack;
    scope_stack *own_stack; /* of the thread whose turn it is */
    unsigned age_allowed;   /* of a new object: a clone of many links pays for them with a minor */
    bool is_shared;
    player *players[PLAYERS_MAX];
    size_t floor; /* scopes down to this depth belong to a caller */

    finalizer_window window; /* which finalizers the library call in progress may run */
    object *finalizing;
    size_t finalizers_run;
    void (*after_collection)(model *); /* a check to make before any finalizer changes the heap */
    bool collection_is_fresh;          /* no earlier collection had finalizers waiting or work left */

    bool scarce;              /* memory is made to run out, so objects may leak */
    uint64_t failures_before; /* system_failures() when the call in progress began */
};

void model_open(model *m);
void model_close(model *m);

/* Reports a broken promise and aborts. */
__attribute__((format(printf, 2, 3))) _Noreturn void model_fail(const model *m, const char *format, ...);
__attribute__((format(printf, 2, 3))) void model_trace(const model *m, const char *format, ...);
#define REQUIRE(m, condition, ...) ((condition) ? (void)0 : model_fail(m, __VA_ARGS__))

/* Records an object that the library has just returned. */
object *object_add(model *m, object_kind kind, void *address);
void fields_attach(object *owner, size_t count);
void object_move(model *m, object *moved, void *address);
void object_reclaimed(model *m, object *gone);
/* The present object at an address, or NULL. */
object *object_at(const model *m, void *address);
/* For traces: 0 for NULL and for the root. */
unsigned serial_of(const object *subject);
void *address_of(const object *subject);

scope_stack *shadow_stack_add(model *m, gc_stack *real);
void shadow_stack_remove(model *m, size_t index);
size_t shadow_scope_depth(const model *m);
scope *shadow_scope_current(const model *m);
void shadow_scope_open(model *m);
void shadow_scope_close(model *m);
void shadow_scope_hold(model *m, object *held);

#endif
