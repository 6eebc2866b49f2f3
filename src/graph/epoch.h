/* The epochs of a shared heap, with the decrements that wait for them, and the publication of young nodes.
 * docs/design.md has the whole argument.
 *
 * Threads tell the graph of their holds late, and in no common order. So a hold is added as soon as the graph
 * hears of it, but one that has gone is kept until the epoch in which the graph heard of that has ended. An
 * epoch is closed by raising one number, and ends when every thread has since told of all its holds. At most
 * one is closed and has not ended.
 *
 *   ... ended | closed | open */
#ifndef GENGC_GRAPH_EPOCH_H
#define GENGC_GRAPH_EPOCH_H

#include "base/sync.h"
#include "graph/links.h"
#include "graph/marks.h"
#include "graph/node.h"

#include <stdatomic.h>

/* Epochs are numbered from 1. A heap that is not shared stays at 0. */
typedef uint64_t epoch_number;

/* A hold that has gone, and that is kept until its epoch has ended. With a parent it is the removal of a link
 * that the graph has not heard of yet, and it holds both nodes. */
typedef struct {
    cell_id parent;
    cell_id child;
} deferred_decrement;

/* It fills a cell of 2 KiB, and is shaded in one step. */
enum { DEFERRED_PER_SEGMENT = 254 };

typedef struct {
    list_link link;
    epoch_number epoch;
    uint32_t first;
    uint32_t end;
    deferred_decrement holds[DEFERRED_PER_SEGMENT];
} deferred_segment;

typedef struct {
    /* A copy of `open` that every call reads. Nothing else lies in its cache line. */
    _Alignas(CACHE_LINE_SIZE) _Atomic epoch_number announced;
    char rest_of_line[CACHE_LINE_SIZE - sizeof(epoch_number)];
    epoch_number open;
    epoch_number ended;
    epoch_number unrecorded; /* the last in which a hold could not be kept, for want of memory */
    /* Both for all epochs so far. The scheduler takes them as measures of how much garbage may be waiting. */
    uint64_t promoted_bytes;
    uint64_t deferred_decrements;
    list deferred; /* the segments of the queue, oldest first; the marker uses the cursor */
    size_t deferred_count;
    epoch_number awaited;   /* marking cannot end before this one has */
    node_vector *published; /* of the thread for which the lock's holder is acting, or NULL */
    /* The decrements of the epoch that has ended last are not due yet, but kept for threads that need cells.
     */
    bool is_reserved;
    bool recalls_leases; /* a major is waiting to start (mutator/lease.h) */
    ptrdiff_t leases;
} epoch_state;

ALWAYS_INLINE bool epochs_are_on(const epoch_state *epochs) {
    return epochs->open != 0;
}

static inline bool epoch_is_closed(const epoch_state *epochs) {
    return epochs->ended + 1 < epochs->open;
}

/* False while a hold is missing from the graph for want of memory. Nothing may then be judged dead by a count
 * or a new major. */
static inline bool epochs_have_every_hold(const epoch_state *epochs) {
    return epochs->unrecorded <= epochs->ended;
}

/* A thread takes the new number only under the lock, which orders all else. So the store is relaxed. */
static inline void epoch_open_next(epoch_state *epochs) {
    assert(!epoch_is_closed(epochs));
    atomic_store_explicit(&epochs->announced, ++epochs->open, memory_order_relaxed);
}

static inline void epoch_end(epoch_state *epochs) {
    assert(epoch_is_closed(epochs));
    epochs->ended++;
    epochs->is_reserved = false;
}

static inline void epoch_reserve_ended(epoch_state *epochs, bool is_reserved) {
    epochs->is_reserved = is_reserved;
}

static inline void epochs_count_lease(epoch_state *epochs, ptrdiff_t change) {
    epochs->leases += change;
    assert(epochs->leases >= 0);
}

static inline void epochs_recall_leases(epoch_state *epochs, bool recalls) {
    epochs->recalls_leases = recalls;
}

static inline void epochs_turn_off(epoch_state *epochs) {
    assert(epochs->leases == 0 && !epochs->is_reserved);
    epochs->open = epochs->ended = epochs->unrecorded = epochs->awaited = 0;
}

static inline void epoch_await_open(epoch_state *epochs) {
    epochs->awaited = epochs->open;
}

static inline bool epoch_is_awaited(const epoch_state *epochs) {
    return epochs->awaited > epochs->ended;
}

/* A thread would take a node with a low count for dead, so it gets no more holds to end. */
static inline void epoch_note_unrecorded(epoch_state *epochs) {
    epochs->unrecorded = epochs->open;
    epochs->is_reserved = false;
}

ALWAYS_INLINE void epoch_note_promoted(epoch_state *epochs, size_t bytes) {
    epochs->promoted_bytes += bytes;
}

ALWAYS_INLINE void epoch_note_deferred(epoch_state *epochs, size_t holds) {
    epochs->deferred_decrements += holds;
}

/* Says where the young nodes go that the lock's holder publishes from now on. */
static inline void epochs_act_for(epoch_state *epochs, node_vector *published) {
    epochs->published = published;
}

/* The queue of deferred decrements. Its holds are counted, and roots of a major. hold.h adds and ends them.
 */

/* NULL without memory. */
deferred_segment *deferred_add_segment(epoch_state *epochs, space_state *space);
/* Removes that many from the oldest segment. */
void deferred_remove(epoch_state *epochs, space_state *space, size_t count);

/* Whether a hold on the node waits for an epoch that has not ended. It may search the whole queue. */
bool deferred_has_later(const epoch_state *epochs, cell_id child);

/* Shades what one segment holds. Returns 0 when there are no more. */
work_units deferred_shade_next(epoch_state *epochs, space_state *space, marks_state *marks);

ALWAYS_INLINE deferred_segment *deferred_segment_at(list_link *link) {
    return link ? CONTAINER_OF(link, deferred_segment, link) : NULL;
}

/* Adds one to the open epoch. False without memory. */
ALWAYS_INLINE bool deferred_add(epoch_state *epochs, space_state *space, deferred_decrement added) {
    deferred_segment *last = deferred_segment_at(epochs->deferred.last);
    if (UNLIKELY(!last || last->end == DEFERRED_PER_SEGMENT || last->epoch != epochs->open) &&
        !(last = deferred_add_segment(epochs, space))) {
        return false;
    }
    last->holds[last->end++] = added;
    epochs->deferred_count++;
    return true;
}

/* The oldest segment if its epoch has ended, and otherwise NULL. */
static inline const deferred_segment *deferred_ended(const epoch_state *epochs) {
    const deferred_segment *const oldest = deferred_segment_at(epochs->deferred.first);
    return oldest && oldest->epoch <= epochs->ended ? oldest : NULL;
}

/* As deferred_ended, but NULL for a segment that is reserved. */
static inline const deferred_segment *deferred_due(const epoch_state *epochs) {
    const deferred_segment *const oldest = deferred_ended(epochs);
    return oldest && (oldest->epoch < epochs->ended || !epochs->is_reserved) ? oldest : NULL;
}

/* Publication: how a young node of a shared heap turns old, without the lock.
 *
 * A young node belongs to one thread, which alone changes it and whose minor frees it. Before anything else
 * may hold it, its owner publishes it, together with all young nodes that it reaches. From then on only the
 * lock's holder writes to them. They are pending until promote_published has counted their children, and
 * until then no major traces or frees them.
 *
 * A thread with a lease counts some children itself: those of a node through which it first reaches them all.
 * Nobody else can be counting on them yet. That node is promoted at once, and costs the lock nothing.
 *
 * Links change only when a log is applied, but any thread may write the fields of a typed node as soon as it
 * is published, and logs that change. So its children have to be counted as they were before. The owner puts
 * them in its own log. If they do not fit, the node gets NODE_UNLOGGED, and a store into it first takes the
 * lock and promotes it. */

/* The link from `parent` to `prev` goes, and one to `now` comes. Either child may be NULL. With no parent, or
 * a typed one, it is a declared field of an old node that has changed, or a new handle or entry of a parked
 * stack. A store in a shared heap names the parent, which may be pending: no major would trace it, and it may
 * be all that holds `now`. */
typedef struct {
    node *parent;
    node *prev;
    node *now;
} link_change;

/* Where a log may be appended to. All zeros is no room. */
typedef struct {
    link_change **next;
    const link_change *end;
} log_room;

typedef struct {
    node_vector *pending; /* it has room for all nodes that the thread has */
    log_room room;
    promotions *promoted; /* NULL if every node is to be pending */
} publisher;

/* The caller has to add a hold on `young` before the next hand-over, since the graph knows of none. */
void node_publish_any(const space_state *space, const publisher *by, node *young);

/* With one of these a node is always left pending. */
enum { NODE_NEEDS_ACCOUNTS = NODE_REMOTE | NODE_NOTED };

/* The release lets a thread that sees the node old also see its links. The owner touches neither again.
 * NODE_SOLE says of a young node that the link by which it was reached has been counted. */
ALWAYS_INLINE void publish_header(node *young, node_flags added) {
    const uint32_t state = young->state;
    const node_flags kept = (NODE_AGE_ONE - 1 - NODE_REMEMBERED) | (added & NODE_PENDING ? 0 : NODE_SOLE);
    interleave();
    __atomic_store_n(&young->state,
                     (state & kept) | added | NODE_OLD | (state & NODE_SOLE ? NODE_COUNT_ONE : 0),
                     __ATOMIC_RELEASE);
}

/* For a young node whose children have all been counted, and are old. */
ALWAYS_INLINE void publish_promoted(const space_state *space, promotions *promoted, node *young) {
    tally_add(&promoted->cells, cells_of_class(1, node_class(space, young)));
    promoted->has_typed |= node_has(young, NODE_TYPED);
    publish_header(young, 0);
}

/* For a young node with no children. */
ALWAYS_INLINE void node_publish_leaf(const space_state *space, publisher by, node *young) {
    if (LIKELY(by.promoted && !node_has(young, NODE_NEEDS_ACCOUNTS))) {
        publish_promoted(space, by.promoted, young);
    } else {
        node_vector_push(by.pending, young);
        publish_header(young, NODE_PENDING);
    }
}

/* Does nothing to an old node. */
ALWAYS_INLINE void node_publish(const space_state *space, publisher by, node *subject) {
    if (node_is_old(subject)) {
        return;
    }
    if (node_has_no_links(subject)) {
        node_publish_leaf(space, by, subject);
    } else {
        const publisher copy = by;
        node_publish_any(space, &copy, subject);
    }
}

#endif
