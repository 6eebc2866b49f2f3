#include "schedule/trigger.h"

#include "collect/major.h"
#include "graph/usage.h"

enum {
    /* Even a heap without cycles has a few suspects at each minor, from the scopes that are open. One that
     * makes cyclic garbage has one for each dead cycle. */
    OBJECTS_PER_HARMLESS_SUSPECT = 256,
    /* A major that finds under this share of the heap dead was not worth its marking. */
    LITTLE_DIVISOR = 32,
    /* One that only looks for stale garbage has to find more, since none of it was needed for growth. */
    STALE_LITTLE_DIVISOR = 4,
    /* The soft limit asks for another major only once this share of it has been taken anew. */
    SOFT_LIMIT_DIVISOR = 64
};

/* A smaller old generation is not worth a major while it does not grow. */
static const size_t stale_floor_bytes = 16 * MIB;

void trigger_init(major_trigger *trigger) {
    trigger->started = trigger->ended = clock_now();
}

static size_t live_bytes(const major_trigger *trigger) {
    return excess(trigger->old_bytes + trigger->side_bytes, trigger->revived_bytes);
}

void trigger_plan(major_trigger *trigger, const collector *gc) {
    const settings *const options = &gc->options;
    const size_t used = usage_limited_bytes(&gc->world);
    const size_t live = live_bytes(trigger);
    trigger->total_growth = policy_total_growth(options, live, used);
    trigger->old_growth = policy_major_is_auto(options)
                              ? SIZE_MAX
                              : policy_major_growth(options, min_size(trigger->old_bytes, live), used);
    trigger->patient_growth =
        trigger->found_little ? policy_patient_growth(options, live, used) : trigger->total_growth;
    trigger->allocated_when_stale =
        trigger->allocated_at_start + policy_stale_after(trigger->old_bytes,
                                                         min_size(trigger->old_growth, trigger->total_growth),
                                                         trigger->fruitless_stale_majors);
}

old_size trigger_measure(const collector *gc) {
    return (old_size){.old_bytes = gc->world.usage.old_bytes, .side_bytes = usage_side_bytes(&gc->world)};
}

/* Growth is measured from the least that the heap has been since the last major. What that major kept for
 * finalizers also comes off as it is freed, even if the heap has not shrunk. Otherwise the garbage made while
 * the finalizers ran would take its place unseen, and each major would start later than the one before. */
void trigger_follow_shrinking(major_trigger *trigger, const collector *gc, old_size before) {
    const old_size now = trigger_measure(gc);
    const size_t old_revived = min_size(excess(before.old_bytes, now.old_bytes),
                                        min_size(trigger->revived_bytes, trigger->old_bytes));
    const size_t side_revived = min_size(excess(before.side_bytes, now.side_bytes),
                                         min_size(trigger->revived_bytes - old_revived, trigger->side_bytes));
    const size_t old_fall = max_size(excess(trigger->old_bytes, now.old_bytes), old_revived);
    const size_t side_fall = max_size(excess(trigger->side_bytes, now.side_bytes), side_revived);
    if (gc->major.phase == PHASE_IDLE && old_fall + side_fall > 0) {
        trigger->old_bytes -= old_fall;
        trigger->side_bytes -= side_fall;
        trigger->revived_bytes = excess(trigger->revived_bytes, old_fall + side_fall);
        trigger_plan(trigger, gc);
    }
}

void trigger_request(major_trigger *trigger, cause why) {
    trigger->requested = why;
}

void trigger_check_soft_limit(major_trigger *trigger, const collector *gc, uint64_t allocated) {
    const size_t used = usage_limited_bytes(&gc->world);
    if (!policy_is_near_soft_limit(&gc->options, used) || gc->major.phase != PHASE_IDLE ||
        trigger->requested) {
        return;
    }
    const size_t taken =
        allocated - trigger->allocated_at_start + excess(usage_side_bytes(&gc->world), trigger->side_bytes);
    if (taken >= (size_t)option_of(gc, GC_OPT_SOFT_LIMIT) / SOFT_LIMIT_DIVISOR &&
        policy_presses(&gc->options, used, gc->totals.pause_total_ns - trigger->paused_ns_at_start,
                       clock_now() - trigger->started)) {
        trigger->requested = CAUSE_SOFT_LIMIT;
    }
}

static size_t old_growth_now(const major_trigger *trigger, const collector *gc) {
    return excess(gc->world.usage.old_bytes, trigger->old_bytes);
}

static size_t side_growth_now(const major_trigger *trigger, const collector *gc) {
    return excess(usage_side_bytes(&gc->world), trigger->side_bytes);
}

cause trigger_cause(const major_trigger *trigger, const collector *gc, uint64_t allocated) {
    const graph *const world = &gc->world;
    if (gc->major.phase != PHASE_IDLE || trigger->requested) {
        return gc->major.phase == PHASE_IDLE ? trigger->requested : CAUSE_NONE;
    }
    const size_t old_growth = old_growth_now(trigger, gc);
    const size_t side_growth = side_growth_now(trigger, gc);
    const bool has_few_suspects =
        world->cycle_suspects <= world->usage.old_objects / OBJECTS_PER_HARMLESS_SUSPECT;
    if (old_growth >= trigger->old_growth) {
        return CAUSE_THRESHOLD;
    }
    if (old_growth + side_growth >= (has_few_suspects ? trigger->patient_growth : trigger->total_growth)) {
        return side_growth > old_growth ? CAUSE_LINKS : CAUSE_THRESHOLD;
    }
    const bool is_stale = allocated >= trigger->allocated_when_stale && world->cycle_suspects > 0 &&
                          (world->usage.old_bytes >= stale_floor_bytes || gc->finalizers.some_await_major);
    return is_stale ? CAUSE_STALE : CAUSE_NONE;
}

size_t trigger_due_bytes(const major_trigger *trigger) {
    return live_bytes(trigger) + trigger->patient_growth;
}

void trigger_major_started(major_trigger *trigger, const collector *gc, cause why, uint64_t allocated) {
    trigger->requested = CAUSE_NONE;
    trigger->why = why;
    trigger->side_bytes_at_start = usage_side_bytes(&gc->world);
    trigger->allocated_at_start = allocated;
    trigger->paused_ns_at_start = gc->totals.pause_total_ns;
    trigger->started = clock_now();
    trigger->was_sheltered = gc->finalizers.may_shelter_garbage;
}

/* The side bytes of revived objects are an estimate. Any that pass for live data raise the threshold, and so
 * the next garbage. That cannot go on without end if these objects answer for at least their share. */
static size_t revived_with_side_bytes(const major_trigger *trigger, const major_state *major) {
    const double share = (double)major->revived_bytes / (double)max_size(trigger->old_bytes, 1);
    return major->revived_bytes +
           max_size(major->revived_side_bytes, (size_t)(share * (double)trigger->side_bytes));
}

/* What was added during the major may be garbage already, so it does not count as left alive. */
void trigger_major_ended(major_trigger *trigger, const collector *gc, uint64_t allocated) {
    const major_state *const major = &gc->major;
    const size_t live_before = live_bytes(trigger);
    trigger->old_bytes =
        min_size(excess(major->old_bytes_at_start, major->swept_bytes), gc->world.usage.old_bytes);
    const size_t dead_side_bytes = max_size(major->swept_side_bytes, major->orphaned_side_bytes);
    trigger->side_bytes =
        min_size(excess(trigger->side_bytes_at_start, dead_side_bytes), usage_side_bytes(&gc->world));
    /* What waiting finalizers kept cannot be told from what lives, so any growth is put down to them. Either
     * way it is an estimate, and must not make a large heap look empty. */
    const size_t left = trigger->old_bytes + trigger->side_bytes;
    const size_t sheltered = trigger->was_sheltered ? excess(left, live_before) : 0;
    trigger->revived_bytes = min_size(max_size(revived_with_side_bytes(trigger, major), sheltered),
                                      left - policy_least_live(&gc->options, left));

    const size_t found = major->swept_bytes + dead_side_bytes + trigger->revived_bytes;
    const size_t live = live_bytes(trigger);
    trigger->found_little = found <= live / LITTLE_DIVISOR;
    const bool stale_in_vain =
        trigger->why == CAUSE_STALE && found < live / STALE_LITTLE_DIVISOR && !major->revived_bytes;
    trigger->fruitless_stale_majors = stale_in_vain ? trigger->fruitless_stale_majors + 1 : 0;
    /* A finalizer may stand for something scarcer than memory, so to find one is always worth it. */
    trigger->fruitless_idle_majors = trigger->found_little && !major->revived_bytes
                                         ? trigger->fruitless_idle_majors + (trigger->why == CAUSE_IDLE)
                                         : 0;
    /* A weak read of dead data keeps it from the major under way. Taken for live data, it would put off the
     * next major and lengthen it, and so make another such read likelier. The heap may really have grown,
     * though, so there is only one more try. */
    if (major->was_undercut && trigger->why != CAUSE_WEAK_READ && !trigger->requested &&
        live > live_before + trigger->total_growth / 2) {
        trigger->requested = CAUSE_WEAK_READ;
    }
    trigger->allocated_at_end = allocated;
    trigger->ended = clock_now();
    trigger_plan(trigger, gc);
}

major_pace trigger_pace(const major_trigger *trigger, const collector *gc) {
    /* A major that starts late, or on request, has more to do than the last one left. */
    const size_t live =
        max_size(live_bytes(trigger), (gc->major.old_bytes_at_start + trigger->side_bytes_at_start) / 2);
    return policy_major_pace(&gc->options, live, usage_limited_bytes(&gc->world), major_estimate(gc));
}

/* In the first half of the way to a major there is time for the finalizer to run, unless the last major shows
 * that the program is slow to run them. */
trial_terms trigger_trial_terms(const major_trigger *trigger, const collector *gc) {
    const bool has_time = old_growth_now(trigger, gc) + side_growth_now(trigger, gc) <
                              min_size(trigger->old_growth, trigger->total_growth) / 2 &&
                          !policy_is_near_soft_limit(&gc->options, usage_limited_bytes(&gc->world));
    return has_time && !trigger->was_sheltered ? TRIAL_MAY_QUEUE_A_PART : TRIAL_ALL_OR_NOTHING;
}
