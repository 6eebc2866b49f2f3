#include "mutator/budget.h"

#include "graph/payload.h"
#include "memory/table.h"

static void move_to_next_point(sampler *samples) {
    samples->random = siphash((siphash_key){0}, &samples->random, sizeof samples->random);
    const size_t offset = samples->random % samples->interval;
    samples->distance += (ptrdiff_t)(samples->rest + offset);
    samples->rest = samples->interval - offset;
}

static void start_window(sampler *samples) {
    samples->distance = 0;
    samples->rest = 0;
    move_to_next_point(samples);
}

static ptrdiff_t distance_to_sample(const budget_state *budget) {
    return budget->samples.distance - (budget->samples.bytes_seen - budget->left->bytes);
}

/* Moves the sampler past what the budget has lost. A new interval gets a new seed, since with a fixed one
 * short-lived threads and processes would all sample the same allocations. */
static void update_sampler(budget_state *budget, size_t interval) {
    sampler *const samples = &budget->samples;
    samples->distance = distance_to_sample(budget);
    samples->bytes_seen = budget->left->bytes;
    const bool is_new = interval != samples->interval;
    samples->interval = interval;
    if (is_new && interval > 0) {
        samples->random = clock_now() ^ (uintptr_t)samples;
        start_window(samples);
    }
}

double budget_pick_sample(budget_state *budget, size_t interval, size_t bytes) {
    sampler *const samples = &budget->samples;
    update_sampler(budget, interval);
    if (interval == 0 || bytes == 0) {
        return 0;
    }
    /* A budget from before the interval was set has gone past the point. */
    if (samples->distance < 0) {
        start_window(samples);
    }
    if (bytes >= interval) {
        return 1;
    }
    size_t points = 0;
    for (samples->distance -= (ptrdiff_t)bytes; samples->distance < 0; points++) {
        move_to_next_point(samples);
    }
    return (double)(points * interval) / (double)bytes;
}

/* It is never a whole interval, since so large an object is always sampled.  */
size_t budget_room_before_sample(const budget_state *budget) {
    const ptrdiff_t distance = distance_to_sample(budget);
    if (budget->samples.interval == 0) {
        return PTRDIFF_MAX;
    }
    return distance < 0 ? 0 : min_size((size_t)distance, budget->samples.interval - 1);
}

static bool waits_for_scope_end(const budget_state *budget) {
    const minor_thresholds *const minor = &budget->terms.minor;
    return budget->terms.is_automatic && !budget->scope_ended &&
           (budget_young_bytes(budget) >= minor->at_scope_end ||
            budget_young_work(budget) >= minor->young_work / 2);
}

/* The budget also ends at the lower threshold, from where on the ends of scopes have to be noted. */
static size_t bytes_until_minor(const budget_state *budget) {
    const minor_thresholds *const minor = &budget->terms.minor;
    const size_t young = budget_young_bytes(budget);
    if (!budget->terms.is_automatic) {
        return SIZE_MAX;
    }
    return budget_minor_is_due(budget)
               ? 0
               : (young < minor->at_scope_end ? minor->at_scope_end : minor->forced) - young;
}

void budget_renew(budget_state *budget) {
    const budget_terms *const terms = &budget->terms;
    if (terms->sample_interval || budget->samples.interval) {
        update_sampler(budget, terms->sample_interval);
    }

    const uint64_t spent = budget_spent(budget);
    const size_t until_due =
        terms->allocates ? min_size(excess(terms->look_at, spent), bytes_until_minor(budget)) : 0;
    const size_t until_sample = budget_room_before_sample(budget);
    const size_t bytes = min_size(until_due, excess(until_sample, SMALL_PAYLOAD_MAX + sizeof(node)));
    budget->reserve = (ptrdiff_t)(min_size(until_due, until_sample) - bytes);
    budget->samples.bytes_seen = budget->left->bytes = (ptrdiff_t)bytes;
    budget->spent_when_empty = spent + bytes;

    /* Without automatic minors, no node is promoted to keep the next one short. */
    const work_units charged = budget_young_work(budget);
    budget->young_work_granted = terms->is_automatic ? terms->minor.young_work : WORK_UNBOUNDED;
    budget->left->young_work = (ptrdiff_t)budget->young_work_granted - (ptrdiff_t)charged;

    budget->left->leave_margin = !terms->leaves                ? EVERY_LEAVE_IS_CHECKED
                                 : waits_for_scope_end(budget) ? OUTERMOST_LEAVE_IS_NOTED
                                                               : EVERY_LEAVE_IS_INLINE;
    budget_note_newest(budget, (extent){0});
}

void budget_grant(budget_state *budget, const budget_terms *terms) {
    budget->terms = *terms;
    budget_renew(budget);
}

void budget_restart(budget_state *budget, work_units young_work) {
    budget->spent_at_minor = budget_spent(budget);
    budget->left->young_work = (ptrdiff_t)budget->young_work_granted - (ptrdiff_t)young_work;
    budget->scope_ended = false;
    budget_note_newest(budget, (extent){0});
}

void budget_bring_minor_forward(budget_state *budget) {
    budget->scope_ended = true;
    budget_renew(budget);
}

void budget_note_scope_end(budget_state *budget) {
    if (waits_for_scope_end(budget)) {
        budget_bring_minor_forward(budget);
    }
}
