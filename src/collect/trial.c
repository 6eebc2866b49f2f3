#include "collect/trial.h"

#include "collect/finalizer.h"
#include "collect/weak.h"

/* A child whose count stays above zero is usually shared with the living, and to follow it leads into the
 * whole heap. So the search for a dead cycle among such children is short. A larger one waits for a major. */
enum { GUESSES_MAX = 64, GUESSED_LINKS_MAX = 128 };

typedef struct {
    node *subject;
    bool is_released; /* the counts of its children are lowered */
} guess;

typedef struct {
    collector *gc;
    work_units budget;
    work_units work;
    size_t member_count; /* dead for certain, in gc->trial_members */
    size_t released;     /* the members before this have had their children's counts lowered */
    bool is_full;        /* a member was left out */
    size_t guess_count;
    guess guesses[GUESSES_MAX];
} trial;

static node *member_at(const trial *run, size_t index) {
    return node_at(&run->gc->world, run->gc->trial_members[index]);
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

static void add_member_or_guess(trial *run, node *child) {
    const bool has_room = run->member_count < TRIAL_MEMBERS_MAX && run->work <= run->budget;
    if (node_count(child) == 0 && !has_room) {
        run->is_full = true;
    } else if (node_count(child) == 0) {
        run->gc->trial_members[run->member_count++] = id_of(child);
        run->work += COST_CHASED;
        run->work += node_has(child, NODE_FINALIZER) ? COST_TABLE : 0;
        run->work += node_has(child, NODE_WEAK_VALUE) ? COST_RECORD : 0;
    } else if (!node_has_no_links(child) && weak_has_values(run->gc)) {
        add_guess(run, child);
    }
}

/* Lowers the counts of the children and shows each to `lowered`, or without one raises them again. */
static void change_counts(trial *run, const node *parent, void (*lowered)(trial *, node *)) {
    const graph *const world = &run->gc->world;
    link_batch batch;
    for (link_cursor cursor = {0}; links_next(world, parent, &cursor, &batch);) {
        for (size_t i = 0; i < batch.count; i++) {
            node *const child = node_at(world, batch.ids[i]);
            const uint32_t holds = (uint32_t)batch.times << NODE_COUNT_SHIFT;
            if (child->state < NODE_COUNT_STUCK && lowered) {
                child->state -= holds;
                lowered(run, child);
            } else if (child->state < NODE_COUNT_STUCK) {
                child->state += holds;
            }
        }
    }
}

/* Takes the cost of lowering and raising the counts of a node's children from the budget, if it is there. */
static bool can_afford(trial *run, const node *parent) {
    const graph *const world = &run->gc->world;
    const work_units each = links_set(world, parent) ? COST_TABLE : COST_COLD + COST_WARM;
    const work_units cost = links_count(world, parent) * each;
    const bool fits = cost == 0 || run->work + cost <= run->budget;
    run->work += fits ? cost : 0;
    return fits;
}

/* Returns whether it found all. */
static bool find_members(trial *run) {
    for (; run->released < run->member_count; run->released++) {
        const node *const member = member_at(run, run->released);
        if (run->is_full || !can_afford(run, member)) {
            return false;
        }
        change_counts(run, member, add_member_or_guess);
    }
    return !run->is_full;
}

/* Releases the guesses as if they were dead. One that still has a count is held from outside, so it lives and
 * holds its children again. Those that are left without a count hold only each other. */
static void test_guesses(trial *run) {
    size_t kept = 0;
    for (size_t i = 0; i < run->guess_count; i++) {
        run->guesses[kept] = run->guesses[i];
        kept += node_count(run->guesses[i].subject) > 0;
    }
    run->guess_count = kept;
    size_t links = 0;
    for (guess *next = run->guesses; next < run->guesses + run->guess_count; next++) {
        const size_t own_links = links_count(&run->gc->world, next->subject);
        next->is_released = links + own_links <= GUESSED_LINKS_MAX && can_afford(run, next->subject);
        if (next->is_released) {
            links += own_links;
            change_counts(run, next->subject, add_guess);
        }
    }
    for (size_t i = 0; i < run->guess_count;) {
        guess *const next = &run->guesses[i++];
        if (next->is_released && node_count(next->subject) > 0) {
            change_counts(run, next->subject, NULL);
            next->is_released = false;
            i = 0;
        }
    }
}

static void restore_counts(trial *run) {
    for (size_t i = 0; i < run->guess_count; i++) {
        if (run->guesses[i].is_released) {
            change_counts(run, run->guesses[i].subject, NULL);
        }
    }
    for (size_t i = 0; i < run->released; i++) {
        change_counts(run, member_at(run, i), NULL);
    }
}

static void condemn(collector *gc, node *dead) {
    weak_clear_values_of(gc, dead);
    if (node_has(dead, NODE_FINALIZER)) {
        finalizer_add_to_batch(gc, finalizer_of(gc, dead));
    }
}

trial_outcome trial_queue_finalizers(collector *gc, node *dead, trial_terms terms, work_units budget) {
    trial run = {.gc = gc, .budget = budget};
    add_member_or_guess(&run, dead);
    const bool found_all = find_members(&run);
    if (found_all) {
        test_guesses(&run);
        for (size_t i = 0; i < run.guess_count; i++) {
            if (node_count(run.guesses[i].subject) == 0) {
                add_member_or_guess(&run, run.guesses[i].subject);
            }
        }
    }
    restore_counts(&run);
    /* A part would leave weak entries of the rest for the finalizers to read. */
    const bool queues = found_all || (terms == TRIAL_MAY_QUEUE_A_PART && !weak_has_values(gc));
    for (size_t i = 0; queues && i < run.member_count; i++) {
        condemn(gc, member_at(&run, i));
    }
    if (queues && !found_all) {
        finalizers_note_partial_trial(gc);
    }
    return (trial_outcome){.has_queued = queues, .work = run.work};
}
