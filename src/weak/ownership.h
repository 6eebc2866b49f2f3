/* What a heap keeps for its owned objects (graph/control.h): the changes that other threads have left for it,
 * the objects that wait to be destroyed, and the pace at which it looks for dead cycles among them.
 *
 * Each control block in one of the lists is pinned by a weak, which goes with it. */
#ifndef GENGC_WEAK_OWNERSHIP_H
#define GENGC_WEAK_OWNERSHIP_H

#include "mutator/mutator.h"

/* Any thread may add to these lists, under one lock for the whole process. */
typedef enum {
    POSTED_DROP,    /* a use has gone, on a thread that may not change the count. It stands for the pin. */
    POSTED_UNUSED,  /* the last use of a tied object has gone */
    POSTED_FREE,    /* the last weak has gone, so there is no pin */
    POSTED_DOOMED,  /* waits for its destructor */
    POSTED_SUSPECT, /* may be in a dead cycle */
    POSTED_KINDS
} posted_kind;

/* What code that holds the heap's lock has to ask of calls/destroy.c. */
typedef struct {
    /* Runs the destructors of up to `most` doomed objects, and of the dead cycles among the suspects. */
    size_t (*destroy_waiting)(gc_heap *heap, size_t most);
    void (*destroy_living)(gc_heap *heap);
} ownership_hooks;

typedef struct {
    const ownership_hooks *hooks; /* NULL until it has made a control block */
    mutator_state *mutator;
    _Atomic uint64_t first_word;
    size_t proxies;

    control_list posted[POSTED_KINDS];
    atomic_size_t changes;  /* in the first three lists */
    atomic_size_t waiting;  /* in the other two */
    atomic_ptrdiff_t taken; /* suspects that threads are looking at or destroying */
    /* From the end of the heap on, its memory stays for the sake of so many control blocks. */
    bool has_ended;
    size_t survivors;
    void (*bury)(gc_heap *heap);

    control_list young; /* what mutators have recorded */
    size_t young_bytes;
    atomic_uint fruitless_looks; /* at young objects, since a dead cycle was last found */
    uint64_t allocated_when_recording;
    bool has_been_searched; /* since `verify` last looked for leaks */
    /* A destructor that has run late may have left garbage that the last collection could not see. */
    atomic_bool has_left_garbage;
} ownership_state;

/* `home` is the heap's number in control blocks. */
void ownership_init(ownership_state *ownership, mutator_state *mutator, uint32_t home);
void ownership_set_hooks(ownership_state *ownership, const ownership_hooks *hooks);
/* New control blocks get these flags from now on. */
void ownership_add_flags(ownership_state *ownership, uint64_t flags);

static inline uint64_t ownership_first_word(const ownership_state *ownership) {
    return atomic_load_explicit(&ownership->first_word, memory_order_relaxed);
}

/* ---- For any thread, with or without the heap's lock. */

/* False if the heap has ended, and the caller has to do the work itself. POSTED_FREE is always done. Without
 * memory the object leaks. */
bool ownership_post(ownership_state *ownership, posted_kind kind, gc_control *control);
/* Adds them all, and frees the list. The heap has not ended. */
void ownership_post_suspects(ownership_state *ownership, control_list suspects);
/* The latest, or NULL. */
gc_control *ownership_take(ownership_state *ownership, posted_kind kind);
control_list ownership_take_suspects(ownership_state *ownership);

static inline bool ownership_has_changes(const ownership_state *ownership) {
    return atomic_load_explicit(&ownership->changes, memory_order_relaxed) > 0;
}

static inline size_t ownership_waiting(const ownership_state *ownership) {
    return atomic_load_explicit(&ownership->waiting, memory_order_relaxed);
}

static inline size_t ownership_taken(const ownership_state *ownership) {
    const ptrdiff_t taken = atomic_load_explicit(&ownership->taken, memory_order_relaxed);
    return taken > 0 ? (size_t)taken : 0;
}

static inline void ownership_note_taken(ownership_state *ownership, ptrdiff_t change) {
    atomic_fetch_add_explicit(&ownership->taken, change, memory_order_relaxed);
}

static inline void ownership_note_cycles(ownership_state *ownership) {
    atomic_store_explicit(&ownership->fruitless_looks, 0, memory_order_relaxed);
}

static inline void ownership_note_garbage(ownership_state *ownership) {
    atomic_store_explicit(&ownership->has_left_garbage, true, memory_order_relaxed);
}

static inline bool ownership_take_garbage_note(ownership_state *ownership) {
    return atomic_exchange_explicit(&ownership->has_left_garbage, false, memory_order_relaxed);
}

/* The lock of the lists. It is public so that it can be held across fork. */
void ownership_lock(void);
void ownership_unlock(void);

/* ---- For the heap's user, or the holder of its lock. */

/* A control block with no object and no use, whose one weak is the caller's. NULL without memory. */
gc_control *ownership_new_proxy(ownership_state *ownership);
/* For a control block whose last weak has gone. */
void ownership_free(ownership_state *ownership, gc_control *control);
void ownership_unpin(ownership_state *ownership, gc_control *control);
/* Also frees the list. */
void ownership_unpin_all(ownership_state *ownership, control_list pinned);

static inline void ownership_set_searched(ownership_state *ownership, bool has_been_searched) {
    ownership->has_been_searched = has_been_searched;
}

/* Takes over what a mutator has recorded. */
void ownership_gather_young(ownership_state *ownership, owned_state *owned);
control_list ownership_take_young(ownership_state *ownership);
bool ownership_young_are_due(const ownership_state *ownership);
/* The young objects that are due to be looked at, if any. `allocated` is all bytes that the heap has given.
 */
control_list ownership_take_due_young(ownership_state *ownership, uint64_t allocated);
bool ownership_wants_young(const ownership_state *ownership, uint64_t allocated);

/* For the end of the heap. Calls `bury` once its last control block has been freed, and the caller has called
 * ownership_release. */
void ownership_end(ownership_state *ownership, void (*bury)(gc_heap *heap));
void ownership_release(ownership_state *ownership);

#endif
