/* The state of the collections of one heap. */
#ifndef GENGC_COLLECT_COLLECTOR_H
#define GENGC_COLLECT_COLLECTOR_H

#include "base/clock.h"
#include "base/siphash.h"
#include "graph/links.h"
#include "options/settings.h"

#include <stdatomic.h>

/* Each phase ends before the next begins. The program and minors run between any two slices.
 *
 *   IDLE -> MARK -> CLEAR_VALUES -> FIND_FINALIZABLE -> REVIVE -> CLEAR_KEYS -> SWEEP -> TIDY -> IDLE
 *           |------------------ the barrier is on ----------|
 *           |------------------ promoted nodes are black ----------------------|                        */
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

/* A node whose scan takes more than one step: its link set, the weak entries that name it as a value and as a
 * key, and last its own ephemerons. Early freeing may take the node between two steps. */
typedef struct {
    cell_id subject; /* 0 when there is none */
    enum { WIDE_LINKS, WIDE_VALUE, WIDE_KEY, WIDE_TABLE } stage;
    bool is_inside_watch;
    table_key cursor;
} wide_scan;

typedef struct {
    major_phase phase;
    major_kind kind;
    table_stamp snapshots; /* how many majors have started */
    bool walking_blocks;
    wide_scan wide;
    table_key value_cursor;
    block *half_swept;
    size_class tidied_classes;
    size_t old_bytes_at_start;
    size_t revived_bytes;      /* of the old objects that it keeps only for finalizers */
    size_t revived_side_bytes; /* of their links and side records, at the usual sizes */
    size_t swept_bytes;
    size_t swept_side_bytes;    /* freed in its own slices */
    size_t orphaned_side_bytes; /* of the dead nodes' link sets and weak entries, which chores may free
                                   instead */
    bool was_undercut;          /* a weak read has had it keep a node that may have been garbage */
} major_state;

typedef struct {
    table records; /* by node */
    list armed;    /* newest first */
    list young;    /* the armed ones that were young at the last minor or are new since, newest first */
    list found;    /* by the major under way, which has yet to mark what they reach */
    list ready;    /* they run from last to first */
    list batch;    /* by the minor or early freeing under way */
    uint64_t armings;
    uint64_t runs;
    uint64_t round; /* how often `found` has been released */
    size_t waiting;
    size_t waiting_for_major;   /* those of them in `found` */
    size_t waiting_for_program; /* those of them that no finalizer armed */
    size_t extra_batch;         /* for those armed since the last chance to run any */
    bool batch_is_unsorted;
    /* Some that wait were found by a major or by part of a trial, so they may keep much other garbage. */
    bool may_shelter_garbage;
    bool some_await_major;         /* early freeing has left a dead finalizable object to the next major */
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
    size_t entry_count;
    /* The last major to have ended its marking. Every entry whose target lives has that stamp or a later one.
     */
    table_stamp living_stamp;
    siphash_key map_key;
    bool has_map_key;
} weak_state;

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

/* The finalizers that log or verify has seen waiting since one last ran. */
typedef struct {
    uint64_t runs;
    size_t first_waiting;
    bool warned;
} finalizer_watch;

/* The most nodes that one trial deletion takes in. */
enum { TRIAL_MEMBERS_MAX = 2048 };

typedef struct collector {
    bool leave_is_slow; /* gc_leave has finalizers to run, or something to tell the scheduler */
    bool labels;        /* labels or verify */
    settings options;
    struct scheduler *scheduler; /* only schedule/ sees inside */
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
    finalizer_watch waiting_finalizers;

    id_stack wide_nodes;
    id_stack deferred_candidates; /* early freeing takes them once marking has ended */
    cell_id trial_members[TRIAL_MEMBERS_MAX];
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
    const block *const owner = block_of(subject);
    return owner->sweep_parity != gc->world.memory.sweep_parity &&
           id_of(subject).bits % BLOCK_GRANULES >= owner->swept_granules;
}

/* Whether the major under way keeps this node, as far as it has marked. */
ALWAYS_INLINE bool major_keeps(const node *subject) {
    return is_marked(subject) || !node_is_old(subject) || node_has(subject, NODE_FROZEN | NODE_PINNED);
}

/* Whether marking has ended without reaching this node. Unless a finalizer revives it, the sweep frees it. */
static inline bool is_doomed(const collector *gc, const node *subject) {
    return phase_is_between(gc, PHASE_CLEAR_VALUES, PHASE_SWEEP) && !major_keeps(subject) &&
           (gc->major.phase != PHASE_SWEEP || is_unswept(gc, subject));
}

#endif
