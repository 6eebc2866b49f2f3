/* The small world of the interleaved test: what its threads share, and what each of them holds. */
#ifndef TESTS_SHARED_INTERLEAVED_H
#define TESTS_SHARED_INTERLEAVED_H

#include "turns.h"

#include <gengc/gc.h>

enum { FIELDS = 2, PLACES = 2, HELD_MAX = 12 };

/* Two pointers into one object, which gc_realloc moves. It starts with the stamp. */
typedef struct {
    uint64_t *start;
    uint64_t *inside;
    uint64_t stamp;
} buffer;

typedef struct item {
    struct item *raced[FIELDS]; /* by gc_exchange and gc_load */
    gc_weak_ref *ref;           /* to this item, set once */
    /* These five change under the test's lock. */
    struct item *guarded;
    gc_slot slot; /* empty in a typed item */
    buffer bytes;
    struct item **row; /* a typed array */
    size_t row_length;
    uint64_t serial;
    uint64_t visited;
    bool was_dead; /* a finalizer has brought it back */
    bool is_typed;
} item;
GC_TYPE(item, raced, ref, guarded, bytes.start, bytes.inside, row);

/* The elements of a row that are used. A row that ends at one of the last four is small with every field in
 * its header, small with more, too long for a thread's log, or large. */
static const size_t row_spots[] = {0, 1, 2, 3, 39, 1099, 4999};
enum { ADJACENT_SPOTS = 4 };

/* The serial tells an object from a later one in the same cell. */
typedef struct {
    item *address;
    uint64_t serial;
} reference;

/* One thread after another plays this part. */
typedef struct {
    reference held[HELD_MAX]; /* by its one scope */
    size_t count;
    size_t borrowers; /* threads that are taking one of those, during which the scope stays */
    item **local;     /* on the thread's machine stack */
    reference by_local;
    bool has_assigned_local;
    size_t calls_left;
    bool is_ending;
} player;

typedef struct {
    gc_heap *heap;
    choices source;
    uint64_t serials;
    uint64_t visits;
    size_t typed_quarters; /* the share of new items that are typed */
    bool is_locked;
    bool is_scarce;
    bool is_ending;
    bool is_child;
    player players[TURN_THREADS];
    item *table[PLACES]; /* linked from the root */
    gc_weak_ref *refs[PLACES];
    gc_ephemerons *pairs;
    item *keys[PLACES];
    reference by_pairs[PLACES];
    gc_handle *handles[PLACES];
    reference by_handles[PLACES];
    gc_slot slots[PLACES];
    reference by_slots[PLACES];
    item *globals[PLACES]; /* roots of gc_assign */
    reference by_globals[PLACES];
    gc_stack *coroutines[PLACES];
    reference by_coroutines[PLACES];
    item *shelf;            /* it outlasts all else, and so shows a link that has been left behind */
    const buffer *resizing; /* its pointers may be to the old address */
    const item *changing_row;
} world;

extern world w;

typedef struct {
    void (*make)(player *self);
    size_t weight;
} call_kind;

extern const call_kind call_kinds[];
extern const size_t call_kind_count;

/* Typed or not. The size counts only for one that is not. NULL without memory. */
item *new_item(size_t size, gc_finalizer finalizer);
/* Makes the calls that the player has left, or stops early if its thread is to end. */
void make_calls(player *self);
/* Does nothing while one is closed already. */
void close_epoch(void);
/* Checks the heap, drops all that the world holds, and checks that nothing stays. */
void end_world(void);

/* All that is reachable is there. None of it has been queued for its finalizer, taken from its weak ref, or
 * left unmarked by a major. */
void check_reachable(void);
void check_unreachable(const item *subject);
/* For a dead item that the program is about to see again, with all that died with it. */
void note_revival(item *subject);

#endif
