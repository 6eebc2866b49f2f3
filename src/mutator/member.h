/* A member is what one thread has of a shared heap: a mutator of its own, and its young nodes.
 *
 * The thread changes it while it is busy (presence.h). Otherwise the holder of the heap's lock may, once the
 * thread is stopped. Calls that need the lock run on the heap's own mutator, which for that time borrows the
 * member's stacks and names it as its `caller`. */
#ifndef GENGC_MUTATOR_MEMBER_H
#define GENGC_MUTATOR_MEMBER_H

#include "base/units.h"
#include "graph/epoch.h"
#include "graph/parcel.h"
#include "memory/space.h"
#include "mutator/mutator.h"
#include "mutator/presence.h"

/* A young node has its owner's number in the place of a count. */
typedef uint16_t member_number;

enum {
    MEMBERS_MAX = (NODE_COUNT_STUCK >> NODE_COUNT_SHIFT) - 1,
    /* So many minors that leave nothing to hand over may pass without the lock. */
    UNREPORTED_MINORS_MAX = 16,
    /* A unit of work for the next minor takes as much of the budget as this many bytes of cells. */
    BYTES_PER_YOUNG_WORK = 4
};

/* What the scheduler allows a member until it next has the lock. */
typedef struct {
    size_t at_scope_end; /* as in minor_thresholds */
    size_t forced;
    size_t until_report; /* bytes of allocation */
    size_t log_length;
    size_t sample_interval;
    bool keeps_labels;
    bool allocates; /* otherwise every allocation needs the lock */
    bool collects;  /* the same for every minor */
    bool leaves;    /* and for the end of every scope */
} member_terms;

/* What a member has done since it last reported. */
typedef struct {
    size_t allocated;  /* all that the budget has lost */
    size_t correction; /* the bytes that were really allocated, less those; modulo 2^64 */
    work_units minor_work;
    size_t minors;
    nanoseconds minor_lengths[UNREPORTED_MINORS_MAX];
} member_report;

typedef struct member_state {
    presence_state presence;
    uint32_t young_state; /* of a new node */
    member_number number;
    bool scope_ended; /* at a good moment for a minor */
    bool lacks_roots;
    size_t quick_size_limit; /* smaller objects take the fast path */
    node_vector published;
    node *unreclaimed; /* a chain of dead nodes whose attachments need the lock */

    epoch_number epoch; /* 0 while it is parked */
    member_terms terms;
    ptrdiff_t counted_budget; /* budget.bytes when the next two were last brought up to date */
    size_t young_bytes;
    member_report report;
    /* gc_stats and the like take the report and do no work, so its count would never make a share due. */
    size_t allocated_since_share;
    bool needs_checkpoint;  /* its last minor has published what only its scopes or roots hold */
    cell_tally handed_over; /* of the new nodes in its supplies */
    uint32_t survivors[CLASS_COUNT];

    /* Its calls change these instead of the graph's, and they are added to those under the lock. */
    meter_state meter;
    usage_state usage;
    payload_state payloads;
    link_state links;
    record_cache_state records;

    parcel_state *parcels;
    list_link in_roster; /* schedule/roster.c keeps it */
    mutator_state mutator;
} member_state;

/* All of these need the lock. `member` is all zeros for the first. */
void member_init(member_state *member, const mutator_state *heaps, parcel_state *parcels,
                 member_number number);
/* Makes the heap's mutator act for the member, or for NULL for nobody. Returns for whom it was acting. */
member_state *mutator_act_for(mutator_state *heaps, member_state *member);
/* Tells the graph of all that the member has published and logged. */
void member_hand_over(member_state *member);
member_report member_take_report(member_state *member);
void member_note_share(member_state *member);
void member_note_checkpoint(member_state *member, epoch_number epoch);
/* Replaces the cells and records that have survived, as far as there is memory. */
void member_restock(member_state *member);
/* It has no young node. Gives back all that it does not need while its thread makes no calls. */
void member_park(member_state *member);
void member_set_terms(member_state *member, member_terms terms);

/* These also work while it is busy. The first brings `young_bytes` and the report up to date. */
void member_count_allocation(member_state *member);
/* Grants the budget up to the next threshold of its terms. */
void member_renew_budget(member_state *member);
void member_note_scope_end(member_state *member, const gc_stack *stack);
void member_note_minor(member_state *member, work_units work, nanoseconds length);

/* Its own thread keeps this up without the lock, and each of its calls that has the lock needs to know. */
static inline void mutator_note_destroyed_by(mutator_state *heaps, const member_state *member) {
    guards_note_destroyed(&heaps->guards, member->mutator.guards.destroyed);
}

/* The one whose cells and samples the call under way uses. */
static inline mutator_state *mutator_of_call(mutator_state *heaps) {
    return heaps->caller ? &heaps->caller->mutator : heaps;
}

static inline bool member_minor_is_due(const member_state *member) {
    return member->scope_ended || member->young_bytes >= member->terms.forced;
}

static inline bool member_report_is_due(const member_state *member) {
    return member->needs_checkpoint || member->allocated_since_share >= member->terms.until_report ||
           member->report.minors == UNREPORTED_MINORS_MAX;
}

static inline bool member_is_parked(const member_state *member) {
    return member->epoch == 0;
}

ALWAYS_INLINE void member_spend(member_state *member, size_t bytes) {
    budget_spend_down_to(&member->mutator.budget, budget_bytes_after(&member->mutator.budget, bytes));
}

/* Takes `spent` from the budget, for a call that has really allocated `allocated`. */
ALWAYS_INLINE void member_charge(member_state *member, size_t spent, size_t allocated) {
    member_spend(member, spent);
    member->report.correction += allocated - spent;
    sampler_excuse(&member->mutator.sampler, spent);
}

/* What it may allocate without the lock before the next sample. The budget may be overdrawn by one cell, so
 * this stops short by that much. */
static inline size_t member_room_before_sample(const member_state *member) {
    const size_t uncounted = (size_t)(member->counted_budget - member->mutator.budget.bytes);
    return excess(sampler_room(&member->mutator.sampler), uncounted + SMALL_PAYLOAD_MAX + sizeof(node));
}

ALWAYS_INLINE void member_note_lack_of_roots(member_state *member) {
    member->lacks_roots = true;
}

static inline void member_note_survivors(member_state *member, size_class class_index, size_t count) {
    member->survivors[class_index] += (uint32_t)count;
}

/* The node's first slot is free, since the links of a dead young node hold nothing. */
static inline void member_leave_unreclaimed(member_state *member, node *dead) {
    dead->links[0] = id_of(member->unreclaimed);
    member->unreclaimed = dead;
}

/* NULL if there is none. */
static inline node *member_take_unreclaimed(member_state *member) {
    node *const dead = member->unreclaimed;
    if (dead) {
        member->unreclaimed = dead->links[0].bits ? cell_at(member->mutator.map, dead->links[0]) : NULL;
    }
    return dead;
}

ALWAYS_INLINE void member_publish(member_state *member, node *subject) {
    node_publish(member->links.space, &member->published, subject);
}

/* Whether a node with this state is old, or the member's own. */
ALWAYS_INLINE bool member_may_use(const member_state *member, uint32_t state) {
    return (state & NODE_OLD) || (state ^ member->young_state) < NODE_COUNT_ONE;
}

#endif
