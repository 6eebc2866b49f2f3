"""Each mutation removes one barrier, rule or safeguard from the collector."""

from typing import NamedTuple


class Mutation(NamedTuple):
    name: str
    file: str  # under src/
    before: str  # occurs once in the file, ignoring white space
    after: str


def cut(name: str, file: str, text: str, *, then: str = "") -> Mutation:
    """Removes `text`, where `then` follows it."""
    return Mutation(name, file, text + then, then)


MUTATIONS = [
    cut("barrier-count-down", "graph/count.h", "barrier(world, child);"),
    cut("barrier-cache-flush", "graph/link_cache.c", "shade(world, prev);"),
    Mutation("barrier-spilled-link", "graph/link_cache.c", "count_down(world, prev)", "count_drop(world, prev)"),
    Mutation("barrier-dropped-frame", "graph/frame.c", "count_down(", "count_drop("),
    Mutation("barrier-handle", "graph/handle.c", "count_down(", "count_drop("),
    Mutation("barrier-scope-entry", "graph/stack_pack.c", "count_down(", "count_drop("),
    Mutation("barrier-escape", "graph/scope.c", "count_down(", "count_drop("),
    Mutation("barrier-finalizer", "collect/finalizer.c", "count_down(", "count_drop("),
    cut("barrier-ephemeron", "collect/ephemerons.c",
        "barrier(&gc->world, CONTAINER_OF(known, ephemeron, entry)->value);"),
    cut("barrier-pin", "graph/count.c", "barrier(world, subject);"),
    cut("barrier-skips-young", "graph/count.h", "&& node_is_old(released)"),
    cut("barrier-flush-skips-young", "graph/link_cache.c", "&& node_is_old(prev)"),

    Mutation("rule-1-flush-in-order", "graph/link_cache.c",
             "const link_change *change = world->link_cache; change < end; change++",
             "const link_change *change = end; change-- > world->link_cache;"),
    cut("rule-1-flush-before-minor", "collect/minor.c", "link_cache_flush(world);"),
    cut("rule-1-flush-before-marking-ends", "collect/mark.c", "link_cache_flush(world);"),
    cut("rule-1-flush-before-clone", "collect/link.c", "link_cache_flush(world);", then="link_batch batch;"),
    cut("rule-1-flush-before-walk", "inspect/walk.c", "link_cache_flush(&gc->world);"),
    cut("rule-1-flush-before-verify", "inspect/verify.c", "link_cache_flush(&gc->world);"),
    cut("rule-1-flush-before-options-change", "schedule/scheduler.c", "link_cache_flush(&gc->world);"),

    cut("rule-2-handle-is-counted", "graph/handle.c", "count_up(world, held);"),
    cut("rule-2-handle-is-a-root", "collect/mark.c", "list_rewind(&world->handles);"),
    cut("rule-2-waiting-finalizer-is-counted", "collect/finalizer.c", "count_up(&gc->world, record->object);"),
    Mutation("rule-2-waiting-finalizer-in-sliced-major", "collect/major.c", "if (kind == MAJOR_SLICED)", "if (0)"),
    Mutation("rule-2-waiting-finalizer-in-whole-major", "collect/major.c",
             "if (gc->major.kind == MAJOR_WHOLE)", "if (0)"),
    cut("rule-2-running-finalizer-guard", "collect/finalizer.c", "guard_set(world, GUARD_FINALIZING, object);"),
    cut("rule-2-first-argument-guard", "schedule/scheduler.c", "guard_set(&gc->world, GUARD_ARGUMENT, kept.first);"),
    cut("rule-2-other-argument-guard", "schedule/scheduler.c",
        "guard_set(&gc->world, GUARD_OTHER_ARGUMENT, kept.second);"),
    cut("rule-2-last-collection-guard", "schedule/scheduler.c", "guard(gc, kept);", then="if (how_hard"),
    Mutation("rule-2-released-guard-is-a-loss", "graph/count.c", "count_down(", "count_drop("),
    cut("rule-2-guard-is-a-root", "collect/mark.c", "shade(world, world->guards[kind]);"),

    cut("rule-3-promotion-counts-inline-links", "collect/promote.h",
        "count_up_listing(node_at(&gc->world, subject->links[slot]), remembered, listed);"),
    Mutation("rule-3-promotion-counts-repeats", "collect/promote.c", "batch.times", "1"),
    cut("rule-3-promotion-leaves-remembered-set", "collect/promote.h", "NODE_LISTED |"),
    cut("rule-3-promotion-moves-finalizer", "collect/minor.c", "finalizer_leave_young(gc, record);"),
    cut("rule-3-promotion-is-black", "collect/promote.h", "set_mark(subject);"),
    cut("rule-3-promotion-settles-ephemerons", "collect/minor.c", "ephemerons_settle(gc);"),
    cut("rule-3-mode-switch-promotes", "schedule/scheduler.c", "minor_keep_all(gc);"),

    cut("rule-4-pop-lowers-watermark", "graph/scope.c",
        "stack->watermark = min_size(stack->watermark, stack->top);"),
    cut("rule-4-parking-counts-entries", "graph/scope.c", "stack_count_entries(world);"),
    cut("rule-4-stack-is-scanned-in-place", "collect/mark.c", "list_rewind(&world->stacks);"),
    cut("rule-4-frame-is-a-root", "collect/mark.c", "list_rewind(&world->frames);"),

    Mutation("rule-5-nothing-young", "collect/major.c", "MINOR_PROMOTE_ALL", "MINOR_BY_AGE"),
    cut("rule-5-last-sweep-ends-first", "schedule/tasks.c", "task_finish_major(gc);",
        then="task_chores(gc, WORK_UNBOUNDED); task_start_major"),
    cut("rule-5-dead-links-are-released", "collect/sweep.c",
        "count_forget(world, node_at(world, dead->links[slot]));"),
    cut("rule-5-reused-cell-inline", "collect/sweep.c", "&& is_marked(node_at(world, dead->links[slot]))"),
    Mutation("rule-5-reused-cell-in-set", "graph/frame.c", "!world->sweeping || is_marked(child)", "1"),
    cut("rule-5-sweep-keeps-chunks", "collect/sweep.c", "memory->keeps_chunks = true;"),

    cut("rule-6-young-is-kept", "collect/collector.h", "|| !node_is_old(subject)"),
    Mutation("rule-6-black-ahead-of-sweep", "collect/promote.h", "is_unswept(gc, subject)", "0"),
    Mutation("rule-6-white-behind-sweep", "collect/promote.h", "is_unswept(gc, subject)", "1"),
    cut("rule-6-white-after-sweep", "collect/promote.h", "&& gc->major.phase != PHASE_TIDY"),
    Mutation("rule-6-new-block-is-swept", "memory/pool.c", "= memory->sweep_parity", "= !memory->sweep_parity"),

    cut("rule-7-finalizable-is-marked", "collect/major.c", "list_rewind(&gc->finalizers.found);"),
    cut("rule-7-dead-keys-are-cleared", "collect/major.c", "list_rewind(&gc->weak.settled_ephemerons);"),
    Mutation("rule-7-finalizers-wait-for-keys", "collect/major.c", "gc->world.marking = false;",
             "gc->world.marking = false; finalizers_release_found(gc);"),
    cut("rule-7-minor-clears-values-first", "collect/minor.c", "for_each_young(gc, clear_if_unreached);"),
    cut("rule-7-early-freeing-clears-values-first", "collect/trial.c", "weak_clear_values_of(gc, dead);"),

    Mutation("rule-8-values-are-cleared-everywhere", "collect/major.c",
             "return weak_clear_unmarked_values(gc, budget);", "return 0;"),

    cut("rule-9-read-shades", "collect/weak.c", "barrier(&gc->world, read);"),
    cut("rule-9-doomed-value-is-not-read", "collect/weak.c",
        "|| (gc->major.phase == PHASE_CLEAR_VALUES && !major_keeps(target))"),
    cut("rule-9-doomed-key-is-not-read", "collect/ephemerons.c", "&& !is_doomed(gc, target)"),
    Mutation("rule-9-removal-does-not-hold", "api/links.c", "weak_set_remove(gc, set, removed);",
             "weak_set_remove(gc, set, removed); scope_hold(&gc->world, removed);"),

    Mutation("rule-10-old-key-lives", "collect/minor.c", "is_reached(entry->watched->target)",
             "!node_is_old(entry->watched->target) && is_reached(entry->watched->target)"),
    cut("rule-10-young-entries-are-roots", "collect/minor.c", "reach_value(&run, ephemeron_in_age(link));"),
    cut("rule-10-settled-value-is-counted", "collect/ephemerons.c", "count_up(&gc->world, pair->value);"),

    cut("rule-11-link-thaws", "collect/link.c", "thaw(gc, parent);"),
    cut("rule-11-ephemeron-thaws", "collect/ephemerons.c", "thaw(gc, pairs->owner);"),
    cut("rule-11-large-parent-thaws", "api/fast_link.h", "&& !node_has(owner, NODE_FROZEN)"),
    cut("rule-11-thawed-is-a-root", "collect/freeze.c", "node_pin(&gc->world, changing);"),

    cut("rule-12-freeing-shades-inline-links", "collect/early_free.c", "barrier(world, child);"),
    Mutation("rule-12-freeing-shades-other-links", "collect/early_free.c",
             "was_garbage ? HOLDS_STALE : HOLDS_DROPPED", "HOLDS_STALE"),
    Mutation("rule-12-ephemerons-wait-for-marking", "collect/early_free.c", "world->marking && !was_garbage", "0"),
    cut("rule-12-candidate-is-not-doomed", "collect/early_free.c", "|| is_doomed(gc, candidate)"),

    cut("rule-13-dropped-frame-is-no-root", "collect/major.c", "frames_go_stale(world);"),
    cut("rule-13-released-handle-is-no-root", "collect/major.c", "handles_go_stale(world);"),
    Mutation("rule-13-garbage-shades-nothing", "collect/early_free.c", "marking && is_marked(dead);", "marking;"),

    cut("rule-14-lost-hold-is-a-suspect", "graph/count.h", "world->cycle_suspects++;"),
    cut("rule-14-relinked-candidate-is-a-suspect", "collect/early_free.c",
        "world->cycle_suspects += node_count(candidate) > 0;"),

    cut("rule-15-new-entry-is-stamped", "collect/weak.c", "entry_stamp(gc, entry);"),
    cut("rule-15-marking-stamps", "collect/mark.c", "entry_stamp(gc, CONTAINER_OF(link, weak_entry, in_watch));"),
    Mutation("rule-15-frozen-is-stamped-for-good", "collect/weak.c", "entry->key, UINT64_MAX", "entry->key, 0"),
    Mutation("rule-15-stamp-stays-for-other-keys", "memory/table.c", "--at->stamped_keys == 0", "1"),

    Mutation("loan-of-young-links", "collect/early_free.c", "at < world->aged.count", "0"),
    Mutation("loan-of-young-ephemerons", "collect/early_free.c", "pair->counted == (step == RETURN)", "0"),
    Mutation("candidate-has-no-count", "collect/early_free.c", "node_count(candidate) == 0 ?", "1 ?"),
    cut("trial-restores-counts", "collect/trial.c", "restore_counts(&run);"),

    Mutation("stuck-count-does-not-rise", "graph/count.h", "UNLIKELY(state >= NODE_COUNT_STUCK)", "0"),
    Mutation("stuck-count-does-not-fall", "graph/count.h", "UNLIKELY(child->state >= NODE_COUNT_STUCK)", "0"),
    Mutation("stuck-count-does-not-rise-in-bulk", "graph/count.c", "min_size(times - 1, room)", "(times - 1)"),
    Mutation("stuck-count-does-not-fall-in-bulk", "graph/count.c", "child->state < NODE_COUNT_STUCK", "1"),

    cut("pin-lost-link", "graph/link_cache.c", "node_pin(world, now);"),
    cut("pin-lost-scope-entry", "graph/stack_pack.c", "node_pin(world, held);"),
    cut("pin-lost-escape", "graph/scope.c", "node_pin(world, held);"),
    cut("pin-is-a-root", "graph/count.c", "block_of(subject)->has_pinned = true;"),

    cut("gray-overflow-rescans", "graph/count.c", "block_of(subject)->needs_rescan = true;"),
    Mutation("wide-overflow-scans-at-once", "collect/mark.c",
             "for (wide_scan scan = {.subject = id_of(subject)}; scan.subject.bits;)", "for (wide_scan scan = {0}; 0;)"),

    # These free nothing that lives. They let garbage pile up, or lengthen a call.
    Mutation("pacing-calls-are-charged", "graph/charge.h", "undo_work -= (ptrdiff_t)undo;", "undo_work -= 0;"),
    Mutation("pacing-young-links-are-charged", "graph/charge.h", "young_work -= (ptrdiff_t)work;",
             "young_work -= 0;"),
    Mutation("pacing-debt-is-paid-in-slices", "schedule/scheduler.c",
             "slice_max > self->due.slice ? slice_max : pause_room(gc)", "WORK_UNBOUNDED"),
    Mutation("pacing-clone-pays-for-its-links", "schedule/scheduler.c", "links * COST_SET_MEMBER", "links * 0"),
    Mutation("pacing-large-allocation-marks", "schedule/policy.c", "allocated >= MIB ?", "0 ?"),
    cut("pacing-removal-returns-its-stamp", "collect/weak.c", "return_stamp(gc, entry);"),
    Mutation("pacing-iteration-skips-the-dead", "collect/weak.c", "*cursor, gc->weak.living_stamp", "*cursor, 0"),
    Mutation("pacing-refusals-share-a-major", "schedule/scheduler.c", ": major_may_help(gc)", ": 1"),
    cut("pacing-refusal-uses-every-cell", "schedule/scheduler.c", "pools_use_every_cell(&gc->world.memory);",
        then="pause_end(gc); } void scheduler_after_allocation"),
    Mutation("pacing-least-live-follows-the-percent", "schedule/policy.c", "max_size(chosen_percent(options), 100)",
             "100"),
    Mutation("pacing-finalized-garbage-leaves-the-base", "schedule/trigger.c", "const old_size now = trigger_measure(gc);",
             "const old_size now = before = trigger_measure(gc);"),
    Mutation("pacing-undercut-major-is-repeated", "schedule/trigger.c", "major->was_undercut", "0"),
    Mutation("pacing-orphaned-records-are-dead", "schedule/trigger.c", "major->orphaned_side_bytes", "0"),
    Mutation("pacing-idle-backs-off", "schedule/policy.c", "1U << min_size(fruitless_majors, 6)", "1"),
]
