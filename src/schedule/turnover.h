/* Decides when an epoch of a shared heap is closed, and how long a thread that makes no call may hold it up.
 *
 * Each epoch costs every active thread a minor at a bad moment, and garbage waits for up to two of them. So
 * epochs go by weight: what has been promoted, how many holds have gone, and how much links and external
 * memory have grown. */
#ifndef GENGC_SCHEDULE_TURNOVER_H
#define GENGC_SCHEDULE_TURNOVER_H

#include "schedule/ledger.h"
#include "schedule/roster.h"

/* Who is looking for work. */
typedef enum {
    IN_GC_STEP,
    IN_BACKGROUND,
    IN_PASSING /* a thread that has the lock for its own sake, and does only what allocation has made due */
} worker;

/* While any thread is active, the library's closes an epoch this often, and so finds those that have stopped
 * making calls. */
enum { BACKGROUND_TICK_MS = 50 };

typedef struct {
    const gc_heap *heap;
    const ledger_state *ledger;
    const roster_state *roster;
    nanoseconds closed_at;
    nanoseconds waiting_since; /* for those that lag */
    uint64_t weight_at_close;
    uint64_t allocated_at_close;
    size_t extra_bytes_at_close;
    table_stamp snapshots_at_close;
} turnover_state;

/* `turnover` is all zeros. */
void turnover_init(turnover_state *turnover, const ledger_state *ledger, const roster_state *roster);
void turnover_note_close(turnover_state *turnover);
/* All that still lag were busy. */
void turnover_wait_again(turnover_state *turnover);

/* Milliseconds until an epoch is to be closed or ended, or a lagging member parked. -1 is never. */
int turnover_timeout(const turnover_state *turnover, worker who);
/* Whether holds have piled up enough to close the open epoch. */
bool turnover_is_heavy(const turnover_state *turnover);
/* `is_awaited` says that a call cannot go on before the epoch has ended. */
bool turnover_has_waited_enough(const turnover_state *turnover, bool is_awaited);
/* Whether so much has piled up behind the closed epoch that threads have to wait for it. */
bool turnover_is_stalled(const turnover_state *turnover);

#endif
