#include "schedule/trigger.h"

enum {
    /* Even a heap without cycles has a few suspects at each minor, from the scopes that are open. One that
     * makes cyclic garbage has one for each dead cycle. */
    OBJECTS_PER_HARMLESS_SUSPECT = 256,
    /* All majors of a heap that only grows then mark little more than the last of them does. */
    UNMARKED_GROWTH_MAX = 16,
    /* A major that finds under this share of the heap dead was not worth its marking. */
    LITTLE_DIVISOR = 32,
    /* One that ran although the heap had not grown has to find more than that to be worth it. */
    STALE_LITTLE_DIVISOR = 4,
    /* A major for the sake of finalizers may take this many units of work for each that it could find. */
    WORK_PER_ARMED = 1024,
    /* A whole major costs as much as the heap is large. Under `stress` one comes as often as keeps its cost
     * for each allocation at that of this many objects. */
    STRESSED_OBJECTS_PER_ALLOCATION = 256
};

/* A smaller old generation is not worth a major while it does not grow. */
static const size_t stale_floor_bytes = 16 * MIB;

/* ---- Majors. */

/* For things that are counted and not weighed. */
static bool has_grown(size_t now, size_t least) {
    enum { GROWTH_MIN = 256 };
    return now >= least + max_size(least / 2, GROWTH_MIN);
}

old_size old_size_of(const gc_heap *heap) {
    return (old_size){.old_bytes = heap->graph.usage.old_bytes,
                      .side_bytes = space_side_bytes(&heap->graph.space)};
}

/* By how much each measure of `left` exceeds that of `right`. */
static old_size excess_size(old_size left, old_size right) {
    return (old_size){excess(left.old_bytes, right.old_bytes), excess(left.side_bytes, right.side_bytes)};
}

static size_t live_bytes(const trigger_state *trigger) {
    return excess(total_of(trigger->base), trigger->revived_bytes);
}

static size_t bytes_in_use(const gc_heap *heap) {
    return pages_limited_in_use(&heap->graph.space.pages);
}

static old_size growth_now(const trigger_state *trigger, const gc_heap *heap) {
    return excess_size(old_size_of(heap), trigger->base);
}

static size_t least_growth(const trigger_state *trigger) {
    return min_size(trigger->old_growth, trigger->total_growth);
}

static void plan_growth(trigger_state *trigger, const gc_heap *heap) {
    const settings *const options = &heap->options;
    const size_t used = bytes_in_use(heap);
    const size_t live = live_bytes(trigger);
    trigger->total_growth = policy_total_growth(options, live, used);
    trigger->old_growth = policy_major_is_auto(options)
                              ? SIZE_MAX
                              : policy_major_growth(options, min_size(trigger->base.old_bytes, live), used);
    trigger->patient_growth =
        trigger->last.found_little ? policy_patient_growth(options, live, used) : trigger->total_growth;
    trigger->allocated_when_stale =
        trigger->last.allocated_at_start +
        policy_stale_after(trigger->base.old_bytes, least_growth(trigger), trigger->fruitless_stale_majors);
}

void trigger_start(trigger_state *trigger) {
    trigger->last.started = trigger->last.ended = clock_now();
}

void trigger_note_options(trigger_state *trigger, const gc_heap *heap) {

    plan_growth(trigger, heap);
}

/* Growth is measured from the base. It is lowered when the heap shrinks, and also when objects that the last
 * major kept for finalizers are freed. Otherwise new garbage would hide in their place, and each major would
 * start later than the one before. */
void trigger_follow_shrinking(trigger_state *trigger, const gc_heap *heap, old_size before) {
    if (major_is_under_way(&heap->graph.marks)) {
        return;
    }
    const old_size now = old_size_of(heap);
    const old_size freed = excess_size(before, now);
    const size_t old_revived =
        min_size(freed.old_bytes, min_size(trigger->revived_bytes, trigger->base.old_bytes));
    const size_t side_revived =
        min_size(freed.side_bytes, min_size(trigger->revived_bytes - old_revived, trigger->base.side_bytes));
    const old_size shrunk = excess_size(trigger->base, now);
    const old_size fall = {max_size(shrunk.old_bytes, old_revived),
                           max_size(shrunk.side_bytes, side_revived)};
    if (total_of(fall) > 0) {
        trigger->base = excess_size(trigger->base, fall);
        trigger->revived_bytes = excess(trigger->revived_bytes, total_of(fall));
        plan_growth(trigger, heap);
    }
}

/* With no suspect and no cleanup left, a major would find all that is old alive. So major=auto takes that as
 * found. The major remains the backstop, and comes all the same once the heap is many times as large as at
 * the last. */
void trigger_note_minor(trigger_state *trigger, const gc_heap *heap) {
    const old_size now = old_size_of(heap);
    if (total_of(now) > total_of(trigger->base) &&
        total_of(now) / UNMARKED_GROWTH_MAX < total_of(trigger->last.size_at_start) &&
        policy_major_is_auto(&heap->options) && !graph_has_suspects(&heap->graph) &&
        !cleanup_is_waiting(heap) && heap->finalizers.waiting == 0 && trigger->revived_bytes == 0 &&
        !major_is_under_way(&heap->graph.marks)) {
        trigger->base = now;
        plan_growth(trigger, heap);
    }
}

bool trigger_continuous_major_is_due(const trigger_state *trigger, const gc_heap *heap, size_t interval) {
    return policy_majors_are_continuous(&heap->options) && !finalizer_is_running(&heap->finalizers) &&
           !major_is_under_way(&heap->graph.marks) &&
           statistics_allocated(heap) - trigger->last.allocated_at_end >= interval;
}

/* A heap that does not grow may still have dead cycles, which would otherwise stay for ever. So the last
 * major's findings go stale after much allocation with suspects. */
static bool is_stale(const trigger_state *trigger, const gc_heap *heap) {
    return statistics_allocated(heap) >= trigger->allocated_when_stale && graph_has_suspects(&heap->graph) &&
           (heap->graph.usage.old_bytes >= stale_floor_bytes || heap->finalizers.some_await_major);
}

/* The destructors of gc_slot_new are not told of, so this may be too low. */
static size_t living_armed(const trigger_state *trigger, const gc_heap *heap) {
    const finalizer_state *const finalizers = &heap->finalizers;
    return excess(trigger->armed,
                  finalizers_finished(finalizers) - trigger->finished + finalizers_pending(finalizers));
}

void trigger_note_arming(trigger_state *trigger, const gc_heap *heap, bool is_armed) {
    const uint64_t finished = finalizers_finished(&heap->finalizers);
    trigger->least_armed = min_size(trigger->least_armed, living_armed(trigger, heap));
    trigger->armed = excess(trigger->armed, finished - trigger->finished + !is_armed) + is_armed;
    trigger->finished = finished;
}

bool trigger_armed_have_grown(const trigger_state *trigger, const gc_heap *heap) {
    return (trigger->armed > trigger->least_armed || trigger->found_by_weak_trial > 0) &&
           has_grown(living_armed(trigger, heap) + trigger->found_by_weak_trial, trigger->least_armed);
}

/* So that such majors take a bounded share of the work, however large the rest of the heap is. */
static bool is_worth_finalizers(const trigger_state *trigger, const gc_heap *heap) {
    const size_t growth = living_armed(trigger, heap) + trigger->found_by_weak_trial - trigger->least_armed;
    return graph_has_suspects(&heap->graph) &&
           major_estimate(heap) <=
               growth * WORK_PER_ARMED + (statistics_total_work(heap) - trigger->work_at_end) / 4;
}

/* Where most bytes are in large objects, a single suspect may stand for much of the heap. */
static bool has_few_suspects(const graph_state *graph) {
    const usage_state *const usage = &graph->usage;
    const bool is_mostly_large = usage->old_bytes_beyond_cells > usage->old_bytes / 2;
    return graph->candidates.suspects <=
           (is_mostly_large ? 0 : usage->old_objects / OBJECTS_PER_HARMLESS_SUSPECT);
}

size_t trigger_likely_live(const trigger_state *trigger, const gc_heap *heap, bool has_backlog) {
    const graph_state *const graph = &heap->graph;
    const bool is_clean = has_few_suspects(graph) && !has_backlog && !major_is_under_way(&graph->marks);
    return is_clean ? excess(total_of(old_size_of(heap)), trigger->revived_bytes) : live_bytes(trigger);
}

static size_t total_threshold(const trigger_state *trigger, const gc_heap *heap) {
    return has_few_suspects(&heap->graph) ? trigger->patient_growth : trigger->total_growth;
}

size_t trigger_threshold(const trigger_state *trigger, const gc_heap *heap) {
    return min_size(trigger->old_growth, total_threshold(trigger, heap));
}

cause trigger_cause(const trigger_state *trigger, const gc_heap *heap) {
    const graph_state *const graph = &heap->graph;
    if (major_is_under_way(&graph->marks)) {
        return CAUSE_NONE;
    }
    if (trigger->requested) {
        return trigger->requested;
    }
    const old_size growth = growth_now(trigger, heap);
    if (growth.old_bytes >= trigger->old_growth) {
        return CAUSE_THRESHOLD;
    }
    if (total_of(growth) >= total_threshold(trigger, heap)) {
        return growth.side_bytes > growth.old_bytes ? CAUSE_LINKS : CAUSE_THRESHOLD;
    }
    if (trigger_armed_have_grown(trigger, heap) && is_worth_finalizers(trigger, heap)) {
        return CAUSE_FINALIZERS;
    }
    return is_stale(trigger, heap) ? CAUSE_STALE : CAUSE_NONE;
}

void trigger_major_started(trigger_state *trigger, const gc_heap *heap, cause why, bool saw_cycle) {
    major_history *const last = &trigger->last;
    trigger->requested = CAUSE_NONE;
    trigger->found_by_weak_trial = 0;
    last->why = why;
    last->saw_cycle = saw_cycle;
    last->size_at_start = old_size_of(heap);
    last->allocated_at_start = statistics_allocated(heap);
    last->started = clock_now();
    last->was_sheltered = heap->finalizers.may_shelter_garbage;
}

/* How much of the new base is garbage that stays only for finalizers. */
static size_t estimate_revived(const trigger_state *trigger, const gc_heap *heap, major_findings found,
                               size_t live_before) {
    const size_t left = total_of(trigger->base);
    /* The side bytes of revived objects are only an estimate. So that a low one cannot feed on itself, they
     * are taken to have at least the share of all side bytes that the objects have of all objects. */
    const double share = (double)found.revived / (double)max_size(trigger->base.old_bytes, 1);
    const size_t revived =
        found.revived + max_size(found.revived_side, (size_t)(share * (double)trigger->base.side_bytes));
    /* What earlier finalizers have kept cannot be told from what lives, so any growth is put down to them. */
    const size_t sheltered = trigger->last.was_sheltered ? excess(left, live_before) : 0;
    /* Neither guess may make a large heap look empty, or majors would follow each other with no rest. */
    return min_size(max_size(revived, sheltered), left - policy_least_live(&heap->options, left));
}

/* Majors that keep finding little come less often. A finalizer may stand for something scarcer than memory,
 * though, so finding one always makes a major worth it. */
static void count_fruitless(trigger_state *trigger, major_findings found) {
    const size_t garbage = found.dead + found.dead_side + trigger->revived_bytes;
    const size_t live = live_bytes(trigger);
    const cause why = trigger->last.why;
    trigger->last.found_little = garbage <= live / LITTLE_DIVISOR;
    const bool stale_in_vain = why == CAUSE_STALE && garbage < live / STALE_LITTLE_DIVISOR && !found.revived;
    trigger->fruitless_stale_majors = stale_in_vain ? trigger->fruitless_stale_majors + 1 : 0;
    trigger->fruitless_idle_majors = trigger->last.found_little && !found.revived
                                         ? trigger->fruitless_idle_majors + (why == CAUSE_IDLE)
                                         : 0;
}

/* A weak read keeps even dead data from the major under way, which would raise the next threshold. So if
 * there was such a read and the live size has jumped, another major follows. The heap may really have grown,
 * though, so there is only one. */
static void repeat_if_undercut(trigger_state *trigger, const gc_heap *heap, size_t live_before) {
    if (heap->graph.marks.was_undercut && trigger->last.why != CAUSE_WEAK_READ && !trigger->requested &&
        live_bytes(trigger) > live_before + trigger->total_growth / 2) {
        trigger->requested = CAUSE_WEAK_READ;
    }
}

void trigger_major_ended(trigger_state *trigger, const gc_heap *heap, major_findings found) {
    const size_t live_before = live_bytes(trigger);
    /* What was added during the major may be garbage already, so it does not count as left alive. */
    const old_size left = excess_size(trigger->last.size_at_start, (old_size){found.dead, found.dead_side});
    const old_size now = old_size_of(heap);
    trigger->base =
        (old_size){min_size(left.old_bytes, now.old_bytes), min_size(left.side_bytes, now.side_bytes)};
    trigger->revived_bytes = estimate_revived(trigger, heap, found, live_before);
    count_fruitless(trigger, found);
    repeat_if_undercut(trigger, heap, live_before);
    trigger->last.allocated_at_end = statistics_allocated(heap);
    trigger->last.ended = clock_now();
    trigger->least_armed = living_armed(trigger, heap);
    trigger->work_at_end = statistics_total_work(heap);
    plan_growth(trigger, heap);
}

bool trigger_major_is_outgrown(const trigger_state *trigger, const gc_heap *heap, size_t window) {
    return major_is_under_way(&heap->graph.marks) && !heap->graph.candidates.snapshot_was_clean &&
           total_of(old_size_of(heap)) >= total_of(trigger->last.size_at_start) + window;
}

major_pace trigger_pace(const trigger_state *trigger, const gc_heap *heap) {
    /* A major that starts late, or on request, may have far more to mark than the last one left. */
    const size_t live = max_size(live_bytes(trigger), total_of(trigger->last.size_at_start) / 2);
    return policy_major_pace(&heap->options, live, bytes_in_use(heap), major_estimate(heap));
}

/* In the first half of the way to a major there is time for the finalizers to run, unless the last major has
 * shown that the program is slow to run them. */
trial_terms trigger_trial_terms(const trigger_state *trigger, const gc_heap *heap) {
    const bool has_time = total_of(growth_now(trigger, heap)) < least_growth(trigger) / 2 &&
                          !policy_is_near_soft_limit(&heap->options, bytes_in_use(heap));
    return has_time && !trigger->last.was_sheltered ? TRIAL_MAY_QUEUE_A_PART : TRIAL_ALL_OR_NOTHING;
}

size_t trigger_due_bytes(const trigger_state *trigger) {
    return live_bytes(trigger) + trigger->patient_growth;
}

/* ---- The weak trial. */

/* It begins when the nodes that are named have grown by half, and each has been read several times. So its
 * work is in proportion both to the entries made and to the reads. A step waits for the start of a request,
 * when the scopes hold few of those nodes. */
bool trigger_note_weak_read(trigger_state *trigger, const gc_heap *heap) {
    enum { READS_PER_NODE = 4, READS_PER_STEP = 2048, HELD_DIVISOR = 8 };
    weak_watch *const weak = &trigger->weak;
    const size_t named = weakly_named_nodes(heap);
    weak->least_named = min_size(weak->least_named, named);
    weak->reads++;
    return (weak->is_under_way
                ? weak->reads >= READS_PER_STEP
                : has_grown(named, weak->least_named) && weak->reads >= READS_PER_NODE * named) &&
           stack_recent_entries(heap->mutator.stacks.current) < named / HELD_DIVISOR &&
           option_of(heap, GC_OPT_AUTO);
}

void trigger_run_weak_trial(trigger_state *trigger, gc_heap *heap, cycle_search room) {
    weak_watch *const weak = &trigger->weak;
    trigger->found_by_weak_trial += weak_trial_advance(&weak->progress, heap, room);
    weak->is_under_way = weak->progress.kind < WATCH_KINDS;
    weak->reads = 0;
    if (!weak->is_under_way) {
        *weak = (weak_watch){.least_named = weakly_named_nodes(heap)};
    }
}

bool trigger_stress_is_due(trigger_state *trigger, const gc_heap *heap) {
    const bool is_due =
        trigger->stressed_allocations++ >= heap->graph.usage.objects / STRESSED_OBJECTS_PER_ALLOCATION;
    trigger->stressed_allocations = is_due ? 0 : trigger->stressed_allocations;
    return is_due;
}
