/* The small world of the interleaved test: what its threads share, and what each of them holds. */
#ifndef TESTS_SHARED_INTERLEAVED_H
#define TESTS_SHARED_INTERLEAVED_H

#include "turns.h"

#include <gengc/gc.h>

enum { FIELDS = 2, PLACES = 2, HELD_MAX = 12 };

typedef struct item {
    struct item *raced[FIELDS]; /* by gc_exchange and gc_load */
    struct item *guarded;       /* by gc_link and a plain store, under the test's lock */
    uint64_t serial;
    uint64_t visited;
} item;

/* The serial tells an object from a later one in the same cell. */
typedef struct {
    item *address;
    uint64_t serial;
} reference;

typedef struct {
    reference held[HELD_MAX]; /* by its one scope */
    size_t count;
    size_t borrowers; /* threads that are taking one of those, during which the scope stays */
} player;

typedef struct {
    choices source;
    uint64_t serials;
    uint64_t visits;
    bool is_locked;
    bool is_scarce;
    bool is_ending;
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
} world;

extern world w;

typedef struct {
    void (*make)(player *self);
    size_t weight;
} call_kind;

extern const call_kind call_kinds[];
extern const size_t call_kind_count;

#endif
