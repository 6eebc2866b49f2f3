/* The lock of a shared heap, and its members. A member is active or parked. A parked one has no young node,
 * no free cell and no hold that the graph does not know of, so epochs pass it by. An active one lags while it
 * has yet to make its checkpoint for the closed epoch. */
#ifndef GENGC_SCHEDULE_ROSTER_H
#define GENGC_SCHEDULE_ROSTER_H

#include "base/report.h"
#include "base/sync.h"
#include "mutator/member.h"

typedef struct {
    _Alignas(CACHE_LINE_SIZE) lock_state lock;
    _Alignas(CACHE_LINE_SIZE) list left_calls; /* deferred ones that wait for a thread of the program's */
    const epoch_state *epochs;
    fence_kind fence;
    list active; /* those that lag come first */
    list parked;
    size_t count;
    size_t active_count;
    size_t lagging;
    bool lagging_are_revoked;
    uint64_t numbers_in_use[MEMBERS_MAX / 64 + 1];
} roster_state;

/* `roster` is all zeros. */
void roster_init(roster_state *roster, const epoch_state *epochs);
/* Calls are deferred while the lock is held, and the second makes them. With ON_ANY_THREAD it leaves those of
 * the other kind for later. */
void roster_lock(roster_state *roster);
void roster_unlock(roster_state *roster, callback_thread takes);
/* For a heap that becomes shared, and again for the child of a fork. */
void roster_choose_fence(roster_state *roster);

/* 0 if the heap has MEMBERS_MAX. */
member_number roster_free_number(const roster_state *roster);
/* A member is parked when it is added and when it is removed. */
void roster_add(roster_state *roster, member_state *member);
void roster_remove(roster_state *roster, member_state *member);
/* Moves a member to the open epoch, which also makes a parked one active. */
void roster_note_checkpoint(roster_state *roster, member_state *member);
/* It has just made a checkpoint. */
void roster_park(roster_state *roster, member_state *member);
void roster_note_closed_epoch(roster_state *roster);

/* These take tickets away, so that each of those threads stops when its call ends. */
void roster_revoke(roster_state *roster, member_state *member);
void roster_revoke_lagging(roster_state *roster);
void roster_revoke_all(roster_state *roster);
/* Revokes every ticket, and waits until no member is busy. */
void roster_stop_all(roster_state *roster);

/* The active member that has this young node. */
member_state *roster_owner_of(const roster_state *roster, uint32_t young_state);

static inline member_state *member_at(list_link *link) {
    return link ? CONTAINER_OF(link, member_state, in_roster) : NULL;
}

static inline bool roster_is_lagging(const roster_state *roster, const member_state *member) {
    return member && !member_is_parked(member) && member->epoch != roster->epochs->open;
}

/* Its ticket has been revoked. */
static inline void member_wait_until_stopped(const member_state *member) {
    while (!presence_is_stopped(&member->presence)) {
        let_others_run();
    }
}

#endif
