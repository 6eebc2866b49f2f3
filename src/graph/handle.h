/* Handles: counted holds that any thread may release, even after the heap is gone.
 *
 * The releasing thread may not touch the heap, which another thread may be using. So it only posts the handle
 * to the heap's box, without a lock. The heap's user later takes it from there and drops the hold. */
#ifndef GENGC_GRAPH_HANDLE_H
#define GENGC_GRAPH_HANDLE_H

#include "graph/graph.h"
#include "memory/system.h"

#include <stdatomic.h>
#include <string.h>

/* It outlives the heap for as long as any handle does, and the handles' memory with it. */
typedef struct {
    _Atomic(gc_handle *) posted;
    atomic_size_t unreleased; /* handles; it is counted only from the end of the heap on */
    atomic_bool rings; /* a release has to ring the bell that the box names, for the library's thread */
    slab_state slabs;
} handle_box;

/* The handles of slots and fields are roots, which mutator/root.h takes, changes and ends. */
typedef enum { HANDLE_WITH_SHORT_LABEL, HANDLE_WITH_LONG_LABEL, HANDLE_OF_SLOT, HANDLE_OF_FIELD } handle_kind;

/* The address of a handle's box. Above it is the number of the one thread of a shared heap that may change
 * the root, so that one comparison tells a thread whether a root is its own. */
typedef struct {
    uintptr_t bits;
} handle_home;

enum { HANDLE_OWNER_SHIFT = 48 };

struct gc_handle {
    list_link link;
    union {
        gc_handle *next_posted;
        gc_handle *next_unused;
        const void *field;
    };
    handle_home home;
    node *held; /* counted, at least in a thread's log; NULL only in a root or a blank */
    union {
        char short_label[16];
        char *long_label; /* a record of the heap's */
        struct {
            node *wanted; /* what the root stands for now */
            gc_handle *next_changed;
        };
    };
    uint8_t kind;
    bool is_changed;
    bool is_dropped; /* another thread released it while it was changed, so the flush frees it */
};

typedef struct {
    handle_box *box; /* NULL until the first handle is made */
    list all;        /* whose hold has not been dropped */
    size_t count;    /* of those */
    /* Those of them that are no roots. It is negative if a release is heard of before the making. */
    ptrdiff_t made_by_hold;
    /* Chains taken from the box and not dropped yet. A snapshot may take a second chain while the first is
     * not done. */
    gc_handle *taken[2];
    bool taken_are_stale; /* they were released before the snapshot of the major under way */
} handle_state;

/* The heap is ending. The last handle to be released frees them all. */
void handles_close(handle_state *handles);

/* Sets `rings`, and makes the box for that. False without memory. */
bool handles_ring_on_release(handle_state *handles, bool rings);

/* NULL without memory. */
gc_handle *handle_new(handle_state *handles, graph_state *graph, node *held, const char *text);
/* A root that holds nothing, or NULL without memory. */
gc_handle *handle_new_root(handle_state *handles, graph_state *graph, uint16_t owner);
/* Makes a changed root hold what it wants. */
void handle_flush(handle_state *handles, graph_state *graph, gc_handle *root);
/* Frees a handle that is not changed, and whose hold has ended. */
void handle_free(handle_state *handles, graph_state *graph, gc_handle *handle);

/* Posts the handle to its box. Any thread may call it. */
void handle_release(gc_handle *handle);
/* Whether the handle's heap is gone. Any thread may ask. */
bool handle_is_orphan(const gc_handle *handle);

work_units handles_drop_posted(handle_state *handles, graph_state *graph, work_units budget);

/* For the moment of a snapshot: a handle that has been released by then keeps nothing alive. */
void handles_go_stale(handle_state *handles);
/* Shades one node that a handle held at the snapshot. Returns 0 when there are no more. */
work_units handles_shade_next(handle_state *handles, graph_state *graph);

ALWAYS_INLINE handle_box *handle_box_of(const gc_handle *handle) {
    return (handle_box *)(handle->home.bits & (((uintptr_t)1 << HANDLE_OWNER_SHIFT) - 1));
}

ALWAYS_INLINE bool handle_is_root(const gc_handle *handle) {
    return handle->kind >= HANDLE_OF_SLOT;
}

ALWAYS_INLINE bool handle_label_is_short(const char *text) {
    return strnlen(text, sizeof((gc_handle *)NULL)->short_label) < sizeof((gc_handle *)NULL)->short_label;
}

/* Turns a new root into a handle of gc_hold. The marker may read `held` meanwhile, and by the release then
 * also sees that the node is old. */
ALWAYS_INLINE void handle_fill(gc_handle *blank, node *held, const char *short_label) {
    blank->kind = HANDLE_WITH_SHORT_LABEL;
    memcpy(blank->short_label, short_label, strlen(short_label) + 1);
    __atomic_store_n(&blank->held, held, __ATOMIC_RELEASE);
}

/* Has a blank, or the root of a field, hold `now` at once, and returns what it held. The caller logs that.
 * With NULL it becomes a blank. The release is that of handle_fill. */
ALWAYS_INLINE node *handle_exchange(gc_handle *root, const void *field, node *now) {
    assert(handle_is_root(root) && !root->is_changed && root->wanted == root->held);
    node *const prev = root->held;
    root->kind = now ? HANDLE_OF_FIELD : HANDLE_OF_SLOT;
    root->field = field;
    root->wanted = now;
    __atomic_store_n(&root->held, now, __ATOMIC_RELEASE);
    return prev;
}

static inline void handles_note_made(handle_state *handles, size_t count) {
    handles->made_by_hold += (ptrdiff_t)count;
}

/* Only while the heap is there. */
static inline const char *handle_label(const gc_handle *handle) {
    if (handle_is_root(handle)) {
        return handle->kind == HANDLE_OF_SLOT ? "(gengc::ptr)" : "(gc_assign)";
    }
    return handle->kind == HANDLE_WITH_LONG_LABEL ? handle->long_label : handle->short_label;
}

static inline bool handles_are_posted(const handle_state *handles) {
    return handles->box &&
           (handles->taken[0] || atomic_load_explicit(&handles->box->posted, memory_order_relaxed));
}

/* For a thread without the lock. The box is set once, before any handle of the heap exists. */
ALWAYS_INLINE const handle_box *handles_box(const handle_state *handles) {
    return RACING(const handle_box *, handles->box);
}

ALWAYS_INLINE handle_home handle_home_of(const handle_state *handles, uint16_t owner) {
    return (handle_home){(uintptr_t)handles_box(handles) | (uintptr_t)owner << HANDLE_OWNER_SHIFT};
}

#endif
