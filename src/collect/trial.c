#include "collect/trial.h"

#include "graph/count.h"

/* A member is dead for certain, because its count has reached zero. A child that keeps a count may be dead
 * too, as part of a cycle, and is called a guess. Most are shared with the living, though, and following them
 * would lead into the whole heap. So the search among guesses is short, and a larger dead cycle waits for a
 * major. */
enum { GUESSES_MAX = 64, GUESSED_LINKS_MAX = 128 };

typedef struct {
    node *subject;
    bool is_released; /* the counts of its children are lowered */
} guess;

typedef struct {
    gc_heap *heap;
    const space_state *space;
    work_units budget;
    work_units work;
    cell_id *members;
    size_t member_count;
    size_t released; /* so many of the members have had their children's counts lowered */
    bool is_full;    /* a member was left out */
    size_t guess_count;
    guess guesses[GUESSES_MAX];
} trial;

static node *member_at(const trial *run, size_t index) {
    return node_at(run->space, run->members[index]);
}

static void add_guess(trial *run, node *child) {
    for (size_t i = 0; i < run->guess_count; i++) {
        if (run->guesses[i].subject == child) {
            return;
        }
    }
    if (run->guess_count < GUESSES_MAX) {
        run->guesses[run->guess_count++] = (guess){.subject = child};
    }
}

/* Guesses matter only if there are weak values, which a finalizer must not find uncleared. */
static void add_member_or_guess(trial *run, node *child) {
    if (node_is_counted(child)) {
        if (!node_has_no_links(child) && watches_have_values(&run->heap->weak.watches)) {
            add_guess(run, child);
        }
    } else if (run->member_count < TRIAL_MEMBERS_MAX && run->work <= run->budget) {
        run->members[run->member_count++] = id_of(child);
        run->work += COST_CHASED;
        run->work += node_has(child, NODE_FINALIZER) ? COST_TABLE : 0;
        run->work += node_has(child, NODE_WEAK_VALUE) ? COST_RECORD : 0;
    } else {
        run->is_full = true;
    }
}

/* Lowers the counts of the children, and shows `lowered` each one that may be dead. A pending one is not: its
 * holder is still in a thread's log, and its own links are in no count that could be lowered. */
static void release_children(trial *run, const node *parent, void (*lowered)(trial *, node *)) {
    assert(!node_is_pending(parent));
    link_batch batch;
    for (link_cursor cursor = {0}; links_next(run->space, parent, &cursor, &batch);) {
        for (size_t i = 0; i < batch.count; i++) {
            node *const child = node_at(run->space, batch.ids[i]);
            count_suspend(child, batch.times);
            if (!node_count_is_stuck(child) && !node_is_pending(child)) {
                lowered(run, child);
            }
        }
    }
}

static void restore_children(const trial *run, const node *parent) {
    link_batch batch;
    for (link_cursor cursor = {0}; links_next(run->space, parent, &cursor, &batch);) {
        for (size_t i = 0; i < batch.count; i++) {
            count_resume(node_at(run->space, batch.ids[i]), batch.times);
        }
    }
}

/* Takes from the budget what it costs to release a node's children and restore them. False if that does not
 * fit. */
static bool pay_for_children(trial *run, const node *parent) {
    const work_units each = links_set(run->space, parent) ? COST_TABLE : COST_COLD + COST_WARM;
    const work_units cost = links_count(run->space, parent) * each;
    const bool fits = cost == 0 || run->work + cost <= run->budget;
    run->work += fits ? cost : 0;
    return fits;
}

/* Returns whether it has found them all. */
static bool find_members(trial *run) {
    for (; run->released < run->member_count; run->released++) {
        const node *const member = member_at(run, run->released);
        if (run->is_full || !pay_for_children(run, member)) {
            return false;
        }
        release_children(run, member, add_member_or_guess);
    }
    return !run->is_full;
}

/* A guess may have lost its count and become a member since it was added. */
static void drop_guesses_that_are_members(trial *run) {
    size_t kept = 0;
    for (size_t i = 0; i < run->guess_count; i++) {
        run->guesses[kept] = run->guesses[i];
        kept += node_is_counted(run->guesses[i].subject);
    }
    run->guess_count = kept;
}

/* Releases the guesses' children as if all guesses were dead. One that still has a count after that is held
 * from outside, so it lives and gets its children back. Those that are left without a count hold only each
 * other. */
static void test_guesses(trial *run) {
    size_t links = 0;
    for (guess *next = run->guesses; next < run->guesses + run->guess_count; next++) {
        const size_t own_links = links_count(run->space, next->subject);
        next->is_released = links + own_links <= GUESSED_LINKS_MAX && pay_for_children(run, next->subject);
        if (next->is_released) {
            links += own_links;
            release_children(run, next->subject, add_guess);
        }
    }
    for (size_t i = 0; i < run->guess_count;) {
        guess *const next = &run->guesses[i++];
        if (next->is_released && node_is_counted(next->subject)) {
            restore_children(run, next->subject);
            next->is_released = false;
            i = 0; /* an earlier guess may just have got a count back */
        }
    }
}

static void add_dead_cycles(trial *run) {
    drop_guesses_that_are_members(run);
    test_guesses(run);
    for (size_t i = 0; i < run->guess_count; i++) {
        if (!node_is_counted(run->guesses[i].subject)) {
            add_member_or_guess(run, run->guesses[i].subject);
        }
    }
}

static void restore_counts(const trial *run) {
    for (size_t i = 0; i < run->guess_count; i++) {
        if (run->guesses[i].is_released) {
            restore_children(run, run->guesses[i].subject);
        }
    }
    for (size_t i = 0; i < run->released; i++) {
        restore_children(run, member_at(run, i));
    }
}

static void condemn(gc_heap *heap, const node *dead) {
    watch_clear_values_of(&heap->weak.watches, dead);
    if (node_has(dead, NODE_FINALIZER)) {
        finalizer_add_to_batch(&heap->finalizers, finalizer_of(&heap->finalizers, dead));
    }
}

trial_outcome trial_queue_finalizers(gc_heap *heap, trial_members *room, node *dead, trial_terms terms,
                                     work_units budget) {
    assert(node_is_old(dead) && !node_is_counted(dead) && node_has(dead, NODE_FINALIZER));
    trial run = {.heap = heap, .space = &heap->graph.space, .budget = budget, .members = room->ids};
    add_member_or_guess(&run, dead);
    const bool found_all = find_members(&run);
    if (found_all) {
        add_dead_cycles(&run);
    }
    restore_counts(&run);
    /* If only a part were queued, its finalizers could read the rest from weak containers. */
    const bool queues =
        found_all || (terms == TRIAL_MAY_QUEUE_A_PART && !watches_have_values(&heap->weak.watches));
    for (size_t i = 0; queues && i < run.member_count; i++) {
        condemn(heap, member_at(&run, i));
    }
    if (queues && !found_all) {
        finalizers_note_sheltering(&heap->finalizers);
    }
    return (trial_outcome){.has_queued = queues, .work = run.work};
}
