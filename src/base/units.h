/* The two measures of how long something takes: time, and units of work. */
#ifndef GENGC_BASE_UNITS_H
#define GENGC_BASE_UNITS_H

#include <stddef.h>
#include <stdint.h>
#include <time.h>

typedef uint64_t nanoseconds;

#define MICROSECOND ((nanoseconds)1000)
#define MILLISECOND ((nanoseconds)1000000)
#define SECOND ((nanoseconds)1000000000)

static inline nanoseconds clock_read(clockid_t which) {
    struct timespec now;
    clock_gettime(which, &now);
    return (nanoseconds)now.tv_sec * SECOND + (nanoseconds)now.tv_nsec;
}

static inline nanoseconds clock_now(void) {
    return clock_read(CLOCK_MONOTONIC);
}

static inline nanoseconds clock_since_1970(void) {
    return clock_read(CLOCK_REALTIME);
}

/* The collector measures its work in units, not in time, so that the same calls give the same collections. A
 * unit stands for about 25 ns. Each cost below is that of the bad case, in which the heap is far larger than
 * the processor's caches, so a pause is usually shorter than its units say. `bench/run pauses` checks
 * them. */

typedef size_t work_units;

/* More than any collection does, and still safe to add to. */
#define WORK_UNBOUNDED (SIZE_MAX / 4)

enum {
    WORK_PER_MICROSECOND = 40,

    /* A node that was used a moment ago, as young ones were, or the neighbour of one just read. */
    COST_WARM = 1,
    /* Testing and setting a mark bit. The bits take a 128th of the heap, so they stay in the outer cache. */
    COST_SHADE = 2,
    /* A node anywhere in the heap, whose address is known early enough for several misses to overlap. */
    COST_COLD = 4,
    /* A node anywhere in the heap, where each address is known only once the last miss is over, as when a
       list is freed. */
    COST_CHASED = 8,
    /* Finding, adding or removing one key of a table: its directory, its page, and a share of the splits. */
    COST_TABLE = 12,
    /* Ending something that has a record of its own in a table: a finalizer or a handle. */
    COST_RECORD = 2 * COST_TABLE,
    /* Ending a weak entry, which is a record of its container and another of its target. */
    COST_WEAK_ENTRY = 2 * COST_RECORD,

    /* Passing over this many cells that lie in a row costs one unit. */
    CELLS_PER_UNIT = 4,
    /* The kernel takes back this much resident memory in one unit: 0.8 ms for a MiB. */
    RELEASED_BYTES_PER_UNIT = 32
};

#endif
