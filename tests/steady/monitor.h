/* Looks at the heap after every call, through gc_stats, gc_owns and the kernel's figures alone, and ends the
 * process when a promise is broken: bounded work in each call, bounded memory, no needless refusal, and
 * majors that miss nothing. */
#ifndef GENGC_STEADY_MONITOR_H
#define GENGC_STEADY_MONITOR_H

#include "plan.h"

#include <gengc/gc.h>

/* An object, and the number at its start that tells it from a later one at the same address. */
typedef struct {
    const void *address;
    uint64_t stamp;
} witness;

/* A dead object, and how many more majors may start and end before it must be gone. */
typedef struct {
    witness object;
    unsigned majors_left;
    uint64_t epoch; /* how many had ended when it died */
    bool is_finalizable;
    bool is_in_snapshot; /* the major under way counts against it */
} corpse;

enum { CORPSES_MAX = 256 };

typedef struct {
    const server_plan *plan;
    gc_statistics last;
    uint64_t slice;
    bool has_finalizers;
    bool has_cycles;
    bool has_own_minor;

    size_t reachable;
    size_t peak_reachable;
    size_t allowed;
    size_t churned;           /* all that was ever reachable */
    size_t recent_garbage[2]; /* of the last two requests */
    size_t corpse_count;
    corpse corpses[CORPSES_MAX];

    size_t resident_at_start;
    size_t peak_memory;
    uint64_t most_work;
} monitor;

/* The heap is current, and has the plan's options. */
void monitor_start(monitor *watch, const server_plan *plan);
_Noreturn void monitor_fail(const monitor *watch, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* One of these follows every call. `bytes` is what it asked for. */
void after_call(monitor *watch, const char *call);
void after_allocation(monitor *watch, const char *call, size_t bytes);
/* For what max_pause does not cover: explicit collections and finalizers. */
void after_long_call(monitor *watch);
/* Fails unless the refusal was fair, and then raises the limit so that the call can be made again. */
void after_refusal(monitor *watch, const char *call, size_t bytes);

/* Compares what the kernel counts, now and at its peak, with what the heap says. It is too slow to follow
 * every call. */
void check_resident_memory(const monitor *watch);

void monitor_gain(monitor *watch, size_t bytes);
/* At the end of each request. */
void monitor_lose(monitor *watch, size_t bytes);

bool witness_is_there(witness object);
/* The object is unreachable from now on. */
void monitor_bury(monitor *watch, witness object, bool is_finalizable);
/* A weak read may have brought any dead object back. */
void monitor_forget_the_dead(monitor *watch);

#endif
