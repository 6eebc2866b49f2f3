/* The state of the collections of one heap. */
#ifndef GENGC_COLLECT_COLLECTOR_H
#define GENGC_COLLECT_COLLECTOR_H

#include "base/clock.h"
#include "base/siphash.h"
#include "collect/policy.h"
#include "graph/links.h"

#include <stdatomic.h>

/* Each phase ends before the next begins. The program and minors run between any two slices.
 *
 *   IDLE -> MARK -> CLEAR_VALUES -> FIND_FINALIZABLE -> REVIVE -> CLEAR_KEYS -> SWEEP -> TIDY -> IDLE
 *           |------------------ the barrier is on ----------|
 *           |------------------ early freeing waits; promoted nodes are black -|                        */
typedef enum {
    PHASE_IDLE,
    PHASE_MARK,
    PHASE_CLEAR_VALUES,
    PHASE_FIND_FINALIZABLE,
    PHASE_REVIVE,
    PHASE_CLEAR_KEYS,
    PHASE_SWEEP,
    PHASE_TIDY
} major_phase;

/* In a sliced major, finalizers may run at any time, so those that wait are roots. A major in one piece
 * leaves them until it has found the rest, so that they do not put off the finalizers of what they reach. */
typedef enum { MAJOR_SLICED, MAJOR_WHOLE } major_kind;

/* What an observer learns of a collection. For a major, `pause_ns` is its longest slice. */
typedef struct {
    bool is_major;
    const char *cause;
    size_t bytes_before;
    size_t bytes_after;
    uint64_t promoted;
    uint64_t slices;
    nanoseconds pause_ns;
} collection_record;

/* A node whose scan takes more than one step: its link set, its ephemerons as a key, then as a table. */
typedef struct {
    const node *subject;
    enum { WIDE_LINKS, WIDE_KEY, WIDE_TABLE } stage;
    table_key cursor;
} wide_scan;

typedef struct {
    major_phase phase;
    major_kind kind;
    bool walking_blocks;
    wide_scan wide;
    table_key value_cursor;
    size_class tidied_classes;
    frame *doomed_frames;
    size_t old_bytes_at_start;
    size_t side_bytes_at_start;
    uint64_t bookkeeping_at_start;
    size_t swept_bytes;
    collection_record record;
} major_state;

typedef struct {
    table records; /* by node */
    list armed;    /* newest first */
    list young;    /* the armed ones that were young at the last minor or are new since, newest first */
    list found;    /* by the major under way, which has yet to mark what they reach */
    list ready;    /* they run from last to first */
    list batch;    /* by the minor or early freeing under way */
    uint64_t armings;
    uint64_t round; /* how often `found` has been released */
    size_t waiting;
    size_t waiting_for_major;   /* those of them in `found` */
    size_t waiting_for_program; /* those of them that no finalizer armed */
    size_t extra_batch;         /* armed while others waited, so the next batch is that much longer */
    bool batch_is_unsorted;
    bool closed;                   /* gc_exit is under way */
    const gc_stack *running_stack; /* NULL unless one is running */
    size_t running_depth;
} finalizer_state;

typedef enum { WATCH_VALUE, WATCH_KEY, WATCH_KINDS } watch_kind;

typedef struct {
    table watches[WATCH_KINDS]; /* by target */
    struct watch *dead_watches;
    struct weak_container *dead_containers;
    list settled_ephemerons; /* key and table are old, and the value is counted */
    list young_ephemerons;
    size_t ephemeron_count;
    siphash_key map_key;
    bool has_map_key;
} weak_state;

typedef struct {
    uint64_t allocated; /* bytes ever, but for what the fast path has taken since `granted` was set */
    ptrdiff_t granted;
    uint64_t allocated_at_minor;
    size_t bookkeeping; /* since the last minor, as bytes that would cost it as much */
    minor_thresholds minor;
    bool scope_ended;
    size_t heap_bytes_after_collection;
    size_t old_objects_after_minor;

    size_t live_bytes; /* what the last major left, or the least that the old generation has been since */
    size_t live_side_bytes; /* the same for usage_side_bytes */

    size_t major_growth;
    unsigned fruitless_majors; /* in a row, of those with cause_stale */
    size_t side_bytes_due;
    uint64_t allocated_when_stale;
    const char *requested_major; /* its cause, or NULL */
    uint64_t allocated_at_major;
    uint64_t allocated_at_slice;
    uint64_t bookkeeping_at_slice;
    uint64_t next_slice;
    major_pace pace;
    double debt;
    nanoseconds major_started;
    nanoseconds major_ended;
    nanoseconds paused_at_major;

    bool early_backlog;
    work_units freeing_credit; /* what the unusual nodes promoted since the last minor will cost to free */
    unsigned last_task;        /* of gc_step */
    size_t stress_countdown;
    uint64_t checkpoints;
    uint64_t allocated_at_epoch;
    size_t least_spare;  /* in this epoch */
    size_t unused_spare; /* lay unused through the last one */
    uint64_t allocated_at_publish;
} pacer_state;

enum { PAUSE_BUCKETS = 12, STATISTICS_FIELDS = sizeof(gc_statistics) / sizeof(uint64_t) };

/* A copy that other threads may read. */
typedef struct {
    _Atomic uint64_t fields[STATISTICS_FIELDS];
    _Atomic uint64_t pause_buckets[PAUSE_BUCKETS + 1];
} published_statistics;

/* The largest scope that log or verify has seen at the last collections. */
typedef struct {
    uintptr_t frame; /* only compared: it may be gone */
    size_t first_entries;
    size_t entries;
    unsigned growths;
    bool warned;
} scope_watch;

typedef struct collector {
    bool leave_is_slow; /* gc_leave has finalizers to run, or a minor to bring forward */
    bool labels;        /* labels or verify */
    settings options;
    pacer_state pacer;
    major_state major;
    finalizer_state finalizers;
    weak_state weak;
    gc_statistics totals; /* only the running totals are kept here */
    uint64_t pause_buckets[PAUSE_BUCKETS + 1];
    published_statistics published;

    /* For verify and log; NULL when off. They change no link or hold, beyond flushing the link cache. */
    void (*before_collection)(struct collector *);
    void (*after_collection)(struct collector *, const collection_record *);
    scope_watch growing_scope;

    id_stack wide_nodes;
    graph world;
} collector;

static inline int64_t option_of(const collector *gc, gc_option option) {
    return gc->options.value[option];
}

static inline bool is_incremental(const collector *gc) {
    return option_of(gc, GC_OPT_MODE) == GC_INCREMENTAL;
}

ALWAYS_INLINE bool phase_is_between(const collector *gc, major_phase first, major_phase last) {
    return gc->major.phase >= first && gc->major.phase <= last;
}

ALWAYS_INLINE bool is_unswept(const collector *gc, const node *subject) {
    return block_of(subject)->sweep_parity != gc->world.memory.sweep_parity;
}

/* Whether the major under way keeps this node, as far as it has marked. */
static inline bool major_keeps(const node *subject) {
    return is_marked(subject) || !node_is_old(subject) || node_has(subject, NODE_FROZEN | NODE_PINNED);
}

/* Whether marking has ended without reaching this node. Unless a finalizer revives it, the sweep frees it. */
static inline bool is_doomed(const collector *gc, const node *subject) {
    return phase_is_between(gc, PHASE_CLEAR_VALUES, PHASE_SWEEP) && !major_keeps(subject) &&
           (gc->major.phase != PHASE_SWEEP || is_unswept(gc, subject));
}

#endif
