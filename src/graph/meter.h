/* Measures work: what the collector has done, and what the program's calls have made for it to do later.
 *
 * Whoever makes work pays for it. A promotion, a link outside its node, a member of a frame, a handle and a
 * side record are each charged what it will cost to undo them. Charges come off an allowance. When that is
 * spent the scheduler enters them in its ledger, and has later calls do as much work. */
#ifndef GENGC_GRAPH_METER_H
#define GENGC_GRAPH_METER_H

#include "base/compiler.h"
#include "base/units.h"

/* One for each counter of work in gc_statistics. Upkeep is applying the link cache, counting and packing
 * scopes, and stepping over dead weak entries. */
typedef enum { WORK_MINOR, WORK_MAJOR, WORK_CLEANUP, WORK_UPKEEP, WORK_KINDS } work_kind;

typedef struct {
    ptrdiff_t allowance; /* spent once it is below zero */
    uint64_t done[WORK_KINDS];
} meter_state;

ALWAYS_INLINE void meter_charge(meter_state *meter, work_units to_undo) {
    meter->allowance -= (ptrdiff_t)to_undo;
}

static inline void meter_allow(meter_state *meter, ptrdiff_t allowance) {
    meter->allowance = allowance;
}

ALWAYS_INLINE void meter_record(meter_state *meter, work_kind kind, work_units done) {
    meter->done[kind] += done;
}

#endif
