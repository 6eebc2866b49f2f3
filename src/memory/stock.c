#include "memory/stock.h"

#include "base/sync.h"

#include <string.h>

/* A small stock cannot have a run of every length, so one may be longer than is needed by this share. */
enum { STOCK_SLACK_DIVISOR = 4 };

static bool is_short(size_t bytes) {
    return bytes <= (size_t)CACHED_PAGES_MAX * PAGE_BYTES;
}

static uint8_t *lost_like(run_stock_state *stock, extent run) {
    return &stock->lost[run.capacity / PAGE_BYTES - 1];
}

void run_stock_note_taken(run_stock_state *stock, extent taken) {
    if (stock->bytes_kept > 0 && taken.address && is_short(taken.capacity)) {
        *lost_like(stock, taken) = (uint8_t)min_size(*lost_like(stock, taken) + 1U, UINT8_MAX);
        stock->was_used = true;
    }
}

extent run_stock_take(run_stock_state *stock, page_request request) {
    if (!stock->runs || !is_short(request.size) || request.alignment > PAGE_BYTES) {
        return (extent){0};
    }
    const size_t needed = pages_capacity(request) / PAGE_BYTES;
    const uint64_t long_enough = stock->runs->lengths >> (needed - 1);
    if (!long_enough || lowest_bit(long_enough) > needed / STOCK_SLACK_DIVISOR) {
        return (extent){0};
    }
    const size_t pages = needed + lowest_bit(long_enough);
    const extent run = {run_cache_take(stock->runs, pages), pages * PAGE_BYTES};
    interleave();
    run_stock_note_taken(stock, run);
    if (request.zeroed) {
        system_clear(run.address, run.capacity);
    }
    return run;
}

static bool stock_has_room(const run_stock_state *stock, size_t bytes) {
    return stock->runs && !run_cache_is_full(stock->runs) &&
           stock->runs->bytes + bytes <= 2 * stock->bytes_kept;
}

bool run_stock_give(run_stock_state *stock, extent freed) {
    if (!stock_has_room(stock, freed.capacity) || !is_short(freed.capacity) || !extent_is_run(freed)) {
        return false;
    }
    interleave();
    run_cache_put(stock->runs, freed);
    *lost_like(stock, freed) = (uint8_t)excess(*lost_like(stock, freed), 1);
    return true;
}

/* Only the heap's cached runs are taken, so a stock never makes the heap grow. */
static void replace_lost_runs(run_stock_state *stock, space_state *space) {
    if (!stock->runs && (stock->runs = space_alloc_raw(space, sizeof *stock->runs, REFUSABLE))) {
        memset(stock->runs, 0, sizeof *stock->runs);
    }
    for (size_t pages = 1; pages <= CACHED_PAGES_MAX; pages++) {
        extent run = {.capacity = pages * PAGE_BYTES};
        for (size_t left = *lost_like(stock, run);
             left > 0 && stock_has_room(stock, run.capacity) &&
             (run.address = run_cache_take(&space->pages.runs.cache, pages));
             left--) {
            run_cache_put(stock->runs, run);
        }
        *lost_like(stock, run) = 0;
    }
    stock->was_used = false;
}

static void trim_stock(run_stock_state *stock, space_state *space, size_t most) {
    while (run_stock_bytes(stock) > most) {
        pages_give(&space->pages, run_cache_evict(stock->runs));
    }
}

void run_stock_renew(run_stock_state *stock, space_state *space, size_t bytes_kept) {
    if (bytes_kept == 0) {
        run_stock_empty(stock, space);
        return;
    }
    stock->bytes_kept = bytes_kept;
    if (stock->was_used) {
        replace_lost_runs(stock, space);
    } else {
        trim_stock(stock, space, excess(run_stock_bytes(stock), 1));
    }
    trim_stock(stock, space, bytes_kept);
}

void run_stock_empty(run_stock_state *stock, space_state *space) {
    trim_stock(stock, space, 0);
    if (stock->runs) {
        space_free_raw(space, stock->runs, sizeof *stock->runs);
    }
    *stock = (run_stock_state){0};
}
