/* Decides how much free memory a heap keeps for reuse, and when the rest goes back: free cells from the
 * nursery to their blocks, and spare pages and the unused pages of blocks to the system. All of that policy
 * is here.
 *
 * Spare memory decays. What a whole round has not needed is released, where a round is an amount of
 * allocation or the time of `idle`, whichever ends first. If the heap then has to take it anew, that is a
 * regret, and it keeps as much more for a while. So a busy heap comes to reuse its pages without faults, and
 * a quiet one returns them. */
#ifndef GENGC_SCHEDULE_RETENTION_H
#define GENGC_SCHEDULE_RETENTION_H

#include "collect/statistics.h"

typedef struct {
    uint64_t minors;
    uint64_t allocated_at_round;
    nanoseconds round_began;
    size_t least_spare;  /* in this round so far */
    size_t unused_spare; /* what the last round did not need, and is not released yet */
    size_t peak_live;    /* lately */
    size_t peak_live_in_round;
    size_t least_free_cells;  /* in this round so far */
    size_t unused_free_cells; /* whose pages are to go, because the last round did not need them */
    size_t tolerated_in_use;  /* up to here the heap may grow without looking for pages in its blocks */
    bool has_advised_move;    /* in this round */
    size_t regret;
    uint64_t retaken_bytes; /* when the regret was last brought up to date */
    bool is_quiet;
    bool empties_supplies;
    size_class emptied_classes;
    extent ahead; /* the pages that are being faulted in, or nothing */
    size_t block_bytes_when_ahead;
} retention_state;

void retention_start(retention_state *retention, gc_heap *heap);

/* ---- For a heap that is allocating, after a minor. `live_bytes` is from trigger_likely_live. */

/* `nursery_bytes` is what the program may allocate before the next minor. */
void retention_trim_supplies(retention_state *retention, gc_heap *heap, size_t nursery_bytes,
                             size_t live_bytes, work_units budget);
/* For a thread of a shared heap, at the end of its turn. It has a share of the leeway in pressure.h. */
void retention_renew_stock(gc_heap *heap, size_t leeway_of_thread);
void retention_release_unused(retention_state *retention, gc_heap *heap, size_t live_bytes,
                              work_units budget);

/* Whether the heap, with `growth` more, holds clearly more than its soft limit. */
bool retention_is_over_limit(const gc_heap *heap, size_t growth);
/* Whether cells that are freed should go back to their blocks, so that the sparse ones drain. */
bool retention_wants_cells_back(const retention_state *retention, const gc_heap *heap);
/* Releases pages inside blocks. */
void retention_release_block_pages(gc_heap *heap, size_t wanted, work_units budget);
/* The program is about to copy objects of that class out of sparse blocks, so no new one may go there. */
void retention_drain_sparse_blocks(retention_state *retention, gc_heap *heap, size_class class_index);

/* ---- For spare time. The heap may have gone quiet, so it keeps less. */

/* The program has been idle, or has asked for a whole collection. Until it allocates enough for a minor,
 * nearly all that is free is surplus. */
void retention_note_quiet(retention_state *retention);
void retention_empty_supplies_soon(retention_state *retention);
bool retention_has_surplus(const retention_state *retention, const gc_heap *heap);
void retention_release_surplus(retention_state *retention, gc_heap *heap, work_units budget);
/* Gives all free memory back. */
void retention_release_all(gc_heap *heap);

/* ---- For the library's thread, while the heap grows. It takes pages, touches them without the lock, and
 * gives them back. They are spare then, and so the next to be used. */

bool retention_wants_pages_ahead(const retention_state *retention, const gc_heap *heap);
/* The address is NULL without memory. */
extent retention_take_pages_ahead(retention_state *retention, gc_heap *heap);
void retention_give_pages_ahead(retention_state *retention, gc_heap *heap);

#endif
