/* The accounts of a graph: how much work has been done and is owed, and how many objects and bytes there are.
 * Each thread of a shared heap has a meter and a usage of its own, which it changes without the lock and
 * which are added to the graph's later. */
#ifndef GENGC_GRAPH_USAGE_H
#define GENGC_GRAPH_USAGE_H

#include "graph/node.h"

/* The meter measures work: what the collector has done, and what the program's calls have made for it to do
 * later.
 *
 * Whoever makes work pays for it. A promotion, a link outside its node, a member of a frame, a handle and a
 * side record are each charged what it will cost to undo them. Charges come off an allowance. When that is
 * spent the scheduler enters them in its ledger, and has later calls do as much work. */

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

/* The usage is how many objects a heap has, and how many bytes they take. To keep allocation short, a new
 * cell is not counted here until it survives a minor; mutator/nursery.h adds those that are still in its
 * supplies. */

typedef struct {
    size_t objects;
    size_t cell_bytes;
    size_t remote_objects;
    size_t remote_bytes;
    /* what gc_size gives for all objects, less their cells' payloads; modulo 2^64 */
    size_t usable_correction;
    size_t old_objects;
    size_t old_bytes;              /* cells, remote payloads and external bytes */
    size_t old_bytes_beyond_cells; /* the remote payloads and external bytes among those */
    size_t old_fields;             /* the words of old typed nodes that their headers have no bits for */
    /* Owned nodes count as old ones. One thread may tell of their end before another has told of their
     * making, so these may be negative, and then count as 0. */
    ptrdiff_t owned_objects;
    ptrdiff_t owned_bytes;
    bool has_typed;               /* some typed node has ever been old */
    uint64_t promoted_objects;    /* ever */
    uint64_t early_freed_objects; /* ever */
    uint64_t swept_objects;       /* ever */
} usage_state;

typedef struct {
    size_t objects;
    size_t bytes;
} cell_tally;

ALWAYS_INLINE cell_tally cells_of_class(size_t count, size_class class_index) {
    return (cell_tally){count, count * class_size[class_index]};
}

ALWAYS_INLINE void tally_add(cell_tally *total, cell_tally cells) {
    total->objects += cells.objects;
    total->bytes += cells.bytes;
}

/* Published nodes that have been promoted, and that the graph's accounts do not have yet. */
typedef struct {
    cell_tally cells;
    bool has_typed;
} promotions;

ALWAYS_INLINE void usage_add_cells(usage_state *usage, cell_tally cells) {
    usage->objects += cells.objects;
    usage->cell_bytes += cells.bytes;
}

ALWAYS_INLINE void usage_remove_cells(usage_state *usage, cell_tally cells) {
    assert(usage->objects >= cells.objects && usage->cell_bytes >= cells.bytes);
    usage->objects -= cells.objects;
    usage->cell_bytes -= cells.bytes;
}

/* For cells that turn old outside a minor. */
static inline void usage_add_old(usage_state *usage, cell_tally cells) {
    usage->old_objects += cells.objects;
    usage->old_bytes += cells.bytes;
}

ALWAYS_INLINE void usage_remove_old(usage_state *usage, cell_tally cells) {
    assert(usage->old_objects >= cells.objects);
    usage_remove_cells(usage, cells);
    usage->old_objects -= cells.objects;
    usage->old_bytes -= cells.bytes;
}

/* Adds to a total, and returns by how much that changes what it counts as, modulo 2^64. */
static inline size_t change_above_zero(ptrdiff_t *total, ptrdiff_t change) {
    const ptrdiff_t before = *total > 0 ? *total : 0;
    *total += change;
    return (size_t)((*total > 0 ? *total : 0) - before);
}

static inline void usage_change_owned(usage_state *usage, ptrdiff_t objects, ptrdiff_t bytes) {
    const cell_tally cells = {change_above_zero(&usage->owned_objects, objects),
                              change_above_zero(&usage->owned_bytes, bytes)};
    usage_add_cells(usage, cells);
    usage_add_old(usage, cells);
}

ALWAYS_INLINE void usage_remove_early_freed(usage_state *usage, cell_tally cells) {
    usage_remove_old(usage, cells);
    usage->early_freed_objects += cells.objects;
}

static inline void usage_remove_swept(usage_state *usage, cell_tally cells) {
    usage_remove_old(usage, cells);
    usage->swept_objects += cells.objects;
}

static inline void usage_note_promoted(usage_state *usage, size_t objects) {
    usage->promoted_objects += objects;
}

/* At the end of a minor, when every cell is counted: all but `young` are old. */
static inline void usage_recount_old(usage_state *usage, cell_tally young) {
    usage->old_objects = usage->objects - young.objects;
    usage->old_bytes = usage->cell_bytes - young.bytes + usage->old_bytes_beyond_cells;
}

/* For a node whose remote or external bytes change. They count as old bytes if the node is old. */
static inline void usage_change_beyond_cell(usage_state *usage, const node *owner, size_t before,
                                            size_t after) {
    if (node_is_promoted(owner) || node_is_owned(owner)) {
        usage->old_bytes += after - before;
        usage->old_bytes_beyond_cells += after - before;
    }
}

/* For a node whose remote payload changes. A capacity of 0 stands for none. */
static inline void usage_change_remote(usage_state *usage, const node *owner, size_t before, size_t after) {
    usage->remote_objects += (size_t)(after != 0) - (before != 0);
    usage->remote_bytes += after - before;
    usage_change_beyond_cell(usage, owner, before, after);
}

/* A typed node has turned old. */
ALWAYS_INLINE void usage_note_typed(usage_state *usage) {
    usage->has_typed = true;
}

/* For an old typed node that is new, or whose size changes. */
ALWAYS_INLINE void usage_change_old_fields(usage_state *usage, size_t before, size_t after) {
    usage->old_fields += after - before;
    usage_note_typed(usage);
}

/* For an object whose gc_size changes. */
static inline void usage_change_usable(usage_state *usage, size_t before, size_t after) {
    usage->usable_correction += after - before;
}

/* Moves a thread's figures to the graph's. A thread counts only the remote payloads of its young nodes. */
static inline void usage_take_over(usage_state *usage, usage_state *of_thread) {
    usage->remote_objects += of_thread->remote_objects;
    usage->remote_bytes += of_thread->remote_bytes;
    usage->usable_correction += of_thread->usable_correction;
    of_thread->remote_objects = of_thread->remote_bytes = of_thread->usable_correction = 0;
}

#endif
