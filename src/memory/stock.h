/* A run stock has short runs of the heap's, which one thread of a shared heap takes for its large payloads,
 * and gives back when those die, without the lock. To the heap they are all in use, so limits count them.
 *
 * It needs no atomics. The thread uses it only while it is busy or has the lock, and another thread only once
 * that one is stopped, so the handshake (threads/thread.h) orders all accesses. A run passes between threads
 * only through the heap, under the lock.
 *
 * Runs are never split or joined here. A program often touches only the start of a buffer, and if those
 * starts wandered, every page would come to be resident. */
#ifndef GENGC_MEMORY_STOCK_H
#define GENGC_MEMORY_STOCK_H

#include "memory/space.h"

/* All zeros has no runs, and takes none. */
typedef struct {
    run_cache_state *runs; /* NULL until the thread has wanted a run, and again once it is emptied */
    /* What it keeps when it is renewed. Until the next time a minor may fill it to twice that, with runs that
     * the thread had taken already. */
    size_t bytes_kept;
    /* For each length, how many more have been taken than given back since it was renewed. */
    uint8_t lost[CACHED_PAGES_MAX];
    bool was_used;
} run_stock_state;

static inline size_t run_stock_bytes(const run_stock_state *stock) {
    return stock->runs ? stock->runs->bytes : 0;
}

/* ---- Without the lock. */

/* The address is NULL if there is no run for the request. One may be a little longer than is needed. */
extent run_stock_take(run_stock_state *stock, page_request request);
/* False if the extent is no short run, or there is no room. There is room for what has just been taken. */
bool run_stock_give(run_stock_state *stock, extent freed);
/* For an extent that the thread has got from the heap instead. */
void run_stock_note_taken(run_stock_state *stock, extent taken);

/* ---- Under the lock. */

/* Replaces the runs that have been lost, as far as the heap has such runs at hand, and gives back all that is
 * over `bytes_kept`. A stock that has not been used since the last time gives back a run. */
void run_stock_renew(run_stock_state *stock, space_state *space, size_t bytes_kept);
void run_stock_empty(run_stock_state *stock, space_state *space);

#endif
