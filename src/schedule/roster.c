#include "schedule/roster.h"

/* About what a parked member touches of its struct. An active one also fills its log. */
static const size_t parked_bytes = 8 * KIB;

void roster_init(roster_state *roster, const epoch_state *epochs) {
    roster->epochs = epochs;
}

void roster_lock(roster_state *roster) {
    callbacks_hold();
    lock_take(&roster->lock);
}

void roster_unlock(roster_state *roster, callback_thread takes) {
    (takes == ON_PROGRAMS_THREAD ? callbacks_adopt : callbacks_leave)(&roster->left_calls);
    lock_give(&roster->lock);
    callbacks_release();
}

void roster_choose_fence(roster_state *roster) {
    roster->fence = fence_choose();
}

/* Bit n stands for the number n + 1. */
member_number roster_free_number(const roster_state *roster) {
    size_t word = 0;
    while (roster->numbers_in_use[word] == UINT64_MAX) {
        word++;
    }
    return roster->count < MEMBERS_MAX
               ? (member_number)(word * 64 + lowest_bit(~roster->numbers_in_use[word]) + 1)
               : 0;
}

static void flip_number(roster_state *roster, member_number number) {
    roster->numbers_in_use[(number - 1) / 64] ^= (uint64_t)1 << (number - 1) % 64;
}

static void count_bytes(const member_state *member, size_t before, size_t after) {
    pages_change_apart(&member->mutator.graph->space.pages, before, after);
}

void roster_add(roster_state *roster, member_state *member) {
    flip_number(roster, member->number);
    list_push_back(&roster->parked, &member->in_roster);
    roster->count++;
    count_bytes(member, 0, parked_bytes);
}

void roster_remove(roster_state *roster, member_state *member) {
    assert(member_is_parked(member));
    flip_number(roster, member->number);
    list_remove(&roster->parked, &member->in_roster);
    roster->count--;
    count_bytes(member, parked_bytes, 0);
}

void roster_note_checkpoint(roster_state *roster, member_state *member) {
    if (member_is_parked(member)) {
        list_remove(&roster->parked, &member->in_roster);
        list_push_back(&roster->active, &member->in_roster);
        roster->active_count++;
        count_bytes(member, parked_bytes, sizeof *member);
    } else if (roster_is_lagging(roster, member)) {
        list_remove(&roster->active, &member->in_roster);
        list_push_back(&roster->active, &member->in_roster);
        roster->lagging--;
    }
    member_note_checkpoint(member, roster->epochs->open);
}

void roster_park(roster_state *roster, member_state *member) {
    assert(member->epoch == roster->epochs->open);
    presence_revoke(&member->presence);
    member_park(member);
    list_remove(&roster->active, &member->in_roster);
    list_push_back(&roster->parked, &member->in_roster);
    roster->active_count--;
    count_bytes(member, sizeof *member, parked_bytes);
}

void roster_note_closed_epoch(roster_state *roster) {
    assert(roster->lagging == 0);
    roster->lagging = roster->active_count;
    roster->lagging_are_revoked = false;
}

/* Of `most` active members, from `first` on. One fence serves them all. */
static void revoke_tickets(roster_state *roster, member_state *first, size_t most) {
    bool needs_fence = false;
    for (member_state *next = first; next && most > 0; next = member_at(next->in_roster.next), most--) {
        /* A thread needs no fence to see what it has written itself. */
        needs_fence |= presence_has_ticket(&next->presence) && roster->epochs->published != &next->published;
        presence_revoke(&next->presence);
    }
    if (needs_fence && !fence_all_threads(roster->fence)) {
        /* Every ticket that is out lets its thread go on without a fence, so none may stay. */
        for (list_link *link = roster->active.first; link; link = link->next) {
            presence_revoke(&member_at(link)->presence);
        }
        fence_by_waiting();
        roster->fence = FENCE_BY_READERS;
    }
}

void roster_revoke(roster_state *roster, member_state *member) {
    revoke_tickets(roster, member, 1);
}

void roster_revoke_lagging(roster_state *roster) {
    if (!roster->lagging_are_revoked) {
        revoke_tickets(roster, member_at(roster->active.first), roster->lagging);
        roster->lagging_are_revoked = true;
    }
}

void roster_revoke_all(roster_state *roster) {
    revoke_tickets(roster, member_at(roster->active.first), SIZE_MAX);
}

void roster_stop_all(roster_state *roster) {
    roster_revoke_all(roster);
    for (list_link *link = roster->active.first; link; link = link->next) {
        member_wait_until_stopped(member_at(link));
    }
}

member_state *roster_owner_of(const roster_state *roster, uint32_t young_state) {
    member_state *next = member_at(roster->active.first);
    while (next && next->number != young_state >> NODE_COUNT_SHIFT) {
        next = member_at(next->in_roster.next);
    }
    return next;
}
