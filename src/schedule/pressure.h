/* What a heap's limits call for: how much room is left, how much garbage may be on its way, when a major is
 * worth running, and when the handler of gc_on_pressure has to drop data.
 *
 * There are two dangers. One is to take free cells for room when the program now asks for other sizes. So
 * free cells count as room, but whenever the heap grows while it has some, several times as much is written
 * off as useless. The other is to take garbage for live data, and have the program drop data in vain. A major
 * shows what lives, but a cache is at its limit all the time, and seldom has dead cycles. So the heap is
 * judged after any cleanup that has left nothing to do, less as many dead cycles as the last major suggests.
 */
#ifndef GENGC_SCHEDULE_PRESSURE_H
#define GENGC_SCHEDULE_PRESSURE_H

#include "collect/statistics.h"
#include "options/machine.h"
#include "schedule/policy.h"

typedef void (*pressure_handler)(size_t excess, void *context);

typedef enum {
    RELIEF_NONE,
    RELIEF_RUNNING,   /* the handler is; out of date if longjmp or an exception has left it */
    RELIEF_UNDER_WAY, /* what it has dropped is yet to be freed */
    RELIEF_UNSEEN     /* cleanup has freed much less than it was told of, so the rest may be in cycles */
} relief_phase;

typedef struct {
    pressure_handler handler; /* NULL if there is none */
    void *context;
    pressure_callback call_handler;
    size_t verdict;     /* the excess, while the handler is due */
    size_t refused;     /* as much of that as stands whatever the room, because of a refusal */
    bool wants_verdict; /* even if the program does nothing more */
    bool major_counts;  /* the one under way began after the last relief had been heard of */

    relief_phase phase;
    size_t told;
    uint64_t freed_at_call;
    epoch_number awaited_epoch;
    /* What the handler has dropped may have finalizers, and then takes a second collection. */
    bool may_await_finalizers;
    uint64_t awaited_runs;
} relief_watch;

/* What the majors have shown of dead cycles. Its clock is the bytes that have ever turned old. */
typedef struct {
    size_t due_bytes; /* of the old generation and its records, for the next */
    bool is_hopeless; /* the last has left far more than the limit */
    uint64_t clock_at_start;
    uint64_t clock_at_last; /* the start of the last that has ended */
    uint64_t clock_at_sample;
    size_t revived;      /* the garbage that the last has kept for finalizers, and so left to the next */
    double garbage_rate; /* of what turned old between the last two */
    unsigned fruitless;  /* in a row, near the limit */
    bool has_seen_cycle; /* among the suspects, since the last */
    bool had_seen_cycle; /* before it */
    uint64_t allocated_at_start;
    uint64_t paused_ns_at_start;
    nanoseconds started;
} cycle_estimate;

typedef struct {
    /* For gc_room, which any thread may call. It has a cache line to itself. */
    struct {
        _Alignas(CACHE_LINE_SIZE) _Atomic ptrdiff_t room;
        atomic_bool is_room_read;
    };

    /* These are kept only while there is a limit. */
    size_t needed; /* what the limits count, less the free memory that can be used again */

    size_t written_off;
    size_t free_cell_bytes;
    size_t height; /* the bytes in use that the write-off goes by */

    size_t dropped_bytes; /* over the limit, what a link that goes may have held; otherwise 0 */
    size_t leeway; /* the garbage that may be in any one place on its way; WORK_UNBOUNDED with no limit */

    uint64_t freed_bytes; /* ever, of the old generation and its side records */
    size_t freed_size;    /* of an object that cleanup has freed lately */
    uint64_t freed_objects_seen;
    uint64_t freed_bytes_seen;
    cycle_estimate cycles;
    relief_watch relief;

    bool is_in_cgroup;
    nanoseconds machine_read;
    size_t limited_at_read;
    size_t machine_allows;
    machine_reader reader;
} pressure_state;

/* ---- What has happened. */

void pressure_start(pressure_state *pressure, gc_heap *heap);
/* Reads the cgroup's limit again, if that matters and it is time to. Returns whether it has. */
bool pressure_follow_machine(pressure_state *pressure, gc_heap *heap, nanoseconds now);
void pressure_note_options(pressure_state *pressure, gc_heap *heap);
/* Brings the room and the leeway up to date. It comes before each grant. */
void pressure_measure(pressure_state *pressure, gc_heap *heap);

static inline void pressure_note_freed(pressure_state *pressure, size_t bytes) {
    pressure->freed_bytes += bytes;
}

/* After early freeing, or a thread's hand-over. The handler may become due. */
void pressure_after_cleanup(pressure_state *pressure, gc_heap *heap);
void pressure_major_started(pressure_state *pressure, gc_heap *heap);
/* It has freed so many bytes, and has kept so many more only for finalizers. The handler may become due. */
void pressure_major_ended(pressure_state *pressure, gc_heap *heap, size_t freed, size_t revived);
/* The program has been refused memory, for an object of that size or with 0 for a record. */
void pressure_note_refusal(pressure_state *pressure, gc_heap *heap, size_t size);

/* ---- What follows from it. */

/* While a cache of cycles is over its limit, what a suspect is likely to have left dead. Otherwise 0. */
size_t pressure_bytes_per_suspect(const pressure_state *pressure);
/* Whether the soft limit calls for a major. */
bool pressure_wants_major(const pressure_state *pressure, const gc_heap *heap);
bool pressure_is_near_limit(const pressure_state *pressure, const gc_heap *heap);
/* Whether each idle period is to end with a major. A cache lives at its limit, and needs only those for
 * verdicts. */
bool pressure_hurries_idle_majors(const pressure_state *pressure, const gc_heap *heap);
/* Whether a heap in which nothing happens still needs a collection, for its verdict. */
bool pressure_awaits_collection(const pressure_state *pressure, const gc_heap *heap);
/* How many links may go before a collection has to show what that has freed. */
static inline size_t pressure_drops_allowed(const pressure_state *pressure) {
    return pressure->dropped_bytes ? pressure->leeway / pressure->dropped_bytes + 1 : SIZE_MAX;
}

/* Whether a program that evicts is over its limit by so many leeways, and may well get back under. */
bool pressure_is_overrun(const pressure_state *pressure, const gc_heap *heap, size_t leeways);
/* Whether the handler is due or running, and the heap is over its limit by so many leeways. */
bool pressure_awaits_handler(const pressure_state *pressure, const gc_heap *heap, size_t leeways);

/* As gc_room. A program that asks is taken to evict by the answer. */
static inline ptrdiff_t pressure_room(pressure_state *pressure) {
    if (UNLIKELY(!atomic_load_explicit(&pressure->is_room_read, memory_order_relaxed))) {
        atomic_store_explicit(&pressure->is_room_read, true, memory_order_relaxed);
    }
    return atomic_load_explicit(&pressure->room, memory_order_relaxed);
}

/* ---- The handler. Once it is due, `call_handler` runs where finalizers do. */

void pressure_set_handler(pressure_state *pressure, gc_heap *heap, pressure_handler handler, void *context,
                          pressure_callback call_handler);
/* Returns the excess to call the handler with, or 0 if that is no longer needed. */
size_t pressure_begin_relief(pressure_state *pressure, gc_heap *heap);
/* The graph has heard of all that the handler has done. */
void pressure_end_relief(pressure_state *pressure, const gc_heap *heap);

#endif
