/* What the generated servers with real threads share: their options, their threads, the objects that they
 * pass around, and how they fail. */
#ifndef GENGC_STEADY_WORKERS_H
#define GENGC_STEADY_WORKERS_H

#include "model/choices.h"

#include <gengc/gc.h>
#include <stdatomic.h>

typedef enum { PLAIN, CYCLIC, FINALIZED, DESTRUCTED, EXTERNAL, ITEM_KINDS } item_kind;

extern const char *const item_kind_names[ITEM_KINDS];

/* What items come to. Those with a finalizer or destructor stand for a descriptor, and EXTERNAL ones own
 * their size from outside the heap. */
typedef struct {
    atomic_size_t open;
    atomic_size_t owned_bytes;
    atomic_size_t most_owned_bytes;
    atomic_size_t most_closed_in_request;
    bool some_are_typed;
    unsigned closing_us; /* how long a finalizer or destructor blocks */
} item_figures;

extern item_figures items;

/* The current scope holds it, and all of it is written. A refusal ends the process. */
void *item_new(item_kind kind, size_t size);
/* What the limits count of it, apart from records. */
size_t item_bytes(const void *item);

/* Starts the heap with some options of its choice, and prints them. */
void workers_init(choices *source, bool is_shared);
/* Runs `serve` on that many threads at once. Returns how far the peak of RSS has been above that of the empty
 * process, in which all of them have started. */
size_t workers_run(size_t threads, uint64_t seed, void (*serve)(size_t index, choices *source));
/* Ends a request's scope, and polls if finalizers are manual. */
void workers_end_request(void);

void raise_to(atomic_size_t *most, size_t value);
/* Ends the process unless `value` is at most `most`. */
void check_at_most(const char *what, size_t value, size_t most);

#endif
