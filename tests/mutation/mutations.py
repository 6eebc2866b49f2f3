"""Each mutation removes one barrier, rule or safeguard from the collector.

A mutation names a function, and what a name means inside it. So it survives any change to the source but a renaming.
The rules are numbered as the invariants in docs/design.md."""

from typing import NamedTuple


class Mutation(NamedTuple):
    name: str
    function: str
    meanings: dict[str, str]  # macros that hold inside the function: "NAME" or "NAME(PARAMETERS)", and the replacement
    prelude: str = ""  # statements that the function starts with


def skips(name: str, function: str, callee: str) -> Mutation:
    return Mutation(name, function, {f"{callee}(...)": "((void)0)"})


def assumes(name: str, function: str, callee: str, result: str) -> Mutation:
    return Mutation(name, function, {f"{callee}(...)": f"({result})"})


def swaps(name: str, function: str, before: str, after: str) -> Mutation:
    return Mutation(name, function, {before: after})


def starts(name: str, function: str, prelude: str) -> Mutation:
    return Mutation(name, function, {}, prelude)


def drops_barrier(name: str, function: str, ending: str = "hold_end") -> Mutation:
    return swaps(name, function, ending, "count_down_without_barrier")


def omits_walk(name: str, function: str, heap_list: str) -> Mutation:
    return swaps(name, function, "list_rewind(l)", f"((l) == &heap->{heap_list} ? (void)0 : list_rewind(l))")


def colours_promoted(name: str, change: str) -> Mutation:
    return swaps(name, "promote_header", "marks_await_sweep(m, n)", f"(marks_await_sweep(m, n) {change})")


MUTATIONS = [
    skips("barrier-count-down", "count_down", "marks_barrier"),
    skips("barrier-cache-flush", "apply_each", "marks_shade"),
    drops_barrier("barrier-spilled-link", "link_apply"),
    drops_barrier("barrier-dropped-frame", "release_hold", "count_down"),
    drops_barrier("barrier-handle", "drop_next_posted"),
    drops_barrier("barrier-scope-entry", "uncount_entries"),
    drops_barrier("barrier-escape", "scope_escape"),
    drops_barrier("barrier-finalizer", "stop_waiting"),
    skips("barrier-ephemeron", "ephemerons_put", "marks_barrier"),
    skips("barrier-pin", "node_pin", "marks_barrier"),
    assumes("barrier-skips-young", "marks_barrier", "node_is_promoted", "true"),
    assumes("barrier-flush-skips-young", "apply_each", "node_is_old", "true"),

    starts("rule-1-flush-in-order", "link_log_apply",
           "for (link_change *a = (link_change *)log.begin, *b = (link_change *)log.end - 1; a < b; a++, b--) {"
           " const link_change first = *a; *a = *b; *b = first; }"),
    skips("rule-1-stores-before-checked-tier", "heap_for_call", "stores_apply_if_waiting"),
    skips("rule-1-stores-before-resize", "reallocate", "stores_apply_if_waiting"),
    assumes("rule-1-stores-before-link", "try_relink", "stores_are_waiting", "false"),
    assumes("rule-1-stores-before-assign", "field_argument", "heap_for_call", "true"),
    skips("rule-1-stores-of-ended-scope", "note_dropped_entries", "stores_note_scope_end"),
    skips("rule-1-no-stores-in-finalizer", "begin_call", "store_buffer_allow"),
    skips("rule-1-stores-pay-the-collector", "stores_apply", "store_buffer_allow"),
    skips("rule-1-flush-before-minor", "minor_collect", "mutator_flush_links"),
    skips("rule-1-flush-before-marking-ends", "mark_some", "mutator_flush_links"),
    skips("rule-1-flush-before-clone", "copy_links", "mutator_flush_links"),
    skips("rule-1-flush-before-walk", "walk_open", "scheduler_count_every_hold"),
    skips("rule-1-flush-before-verify", "verify_all", "scheduler_count_every_hold"),
    skips("rule-1-flush-before-options-change", "scheduler_set_options", "mutator_flush_links"),

    skips("rule-2-handle-is-counted", "handle_new", "hold_begin"),
    omits_walk("rule-2-handle-is-a-root", "mark_start", "handles.all"),
    skips("rule-2-waiting-finalizer-is-counted", "start_waiting", "count_up"),
    omits_walk("rule-2-waiting-finalizer-in-sliced-major", "major_start", "finalizers.ready"),
    omits_walk("rule-2-waiting-finalizer-in-whole-major", "start_next_phase", "finalizers.ready"),
    skips("rule-2-running-finalizer-guard", "run_finalizer", "guard_set"),
    starts("rule-2-first-argument-guard", "guard_arguments", "kept.first = NULL;"),
    starts("rule-2-other-argument-guard", "guard_arguments", "kept.second = NULL;"),
    starts("rule-2-last-collection-guard", "scheduler_make_room", "kept = (kept_nodes){0};"),
    drops_barrier("rule-2-released-guard-is-a-loss", "guard_set"),
    assumes("rule-2-guard-is-a-root", "shade_next_root", "guards_shade", "0"),

    skips("rule-3-promotion-counts-inline-links", "promote_plain", "count_up_remembering"),
    swaps("rule-3-promotion-counts-repeats", "count_attachments", "count_up_by(graph, child, times)", "count_up(graph, child)"),
    swaps("rule-3-promotion-leaves-remembered-set", "promote_header", "NODE_REMEMBERED", "0"),
    skips("rule-3-promotion-moves-finalizer", "queue_dead_finalizable", "finalizer_leave_young"),
    skips("rule-3-promotion-is-black", "promote_header", "node_set_mark"),
    assumes("rule-3-promotion-settles-ephemerons", "minor_collect", "ephemerons_end_minor", "0"),
    skips("rule-3-mode-switch-promotes", "scheduler_set_options", "scheduler_promote_all"),

    swaps("rule-4-pop-lowers-watermark", "scope_leave", "min_size(watermark, top)", "(watermark)"),
    skips("rule-4-parking-counts-entries", "stack_switch", "stack_count_entries"),
    omits_walk("rule-4-stack-is-scanned-in-place", "mark_start", "mutator.stacks.all"),
    omits_walk("rule-4-frame-is-a-root", "mark_start", "frames.open"),

    swaps("rule-5-nothing-young", "count_every_hold", "MINOR_PROMOTE_ALL", "MINOR_BY_AGE"),
    Mutation("rule-5-last-sweep-ends-first", "run_whole_major",
             {"advance_major(...)": "(calls++ > 0 ? advance_major(__VA_ARGS__) : (void)0)"}, "int calls = 0;"),
    skips("rule-5-dead-links-are-released", "free_plain", "count_forget"),
    assumes("rule-5-reused-cell-inline", "free_plain", "node_is_marked", "true"),
    assumes("rule-5-reused-cell-in-set", "release_hold", "node_is_marked", "true"),
    skips("rule-5-sweep-keeps-chunks", "release_fields_start", "runs_keep_empty_chunks"),

    assumes("rule-6-young-is-kept", "major_keeps", "node_is_promoted", "true"),
    colours_promoted("rule-6-black-ahead-of-sweep", "&& (m)->phase != PHASE_SWEEP"),
    colours_promoted("rule-6-white-behind-sweep", "|| (m)->phase == PHASE_SWEEP"),
    colours_promoted("rule-6-white-after-sweep", "|| (m)->phase == PHASE_TIDY"),
    swaps("rule-6-new-block-is-swept", "add_block", "block_note_swept(space, fresh)",
          "((fresh)->sweep_parity = !(space)->sweep_parity)"),

    omits_walk("rule-7-finalizable-is-marked", "start_next_phase", "finalizers.found"),
    omits_walk("rule-7-dead-keys-are-cleared", "start_next_phase", "weak.old_ephemerons"),
    swaps("rule-7-finalizers-wait-for-keys", "start_next_phase", "list_rewind(l)",
          "(list_rewind(l), (l) == &heap->weak.old_ephemerons ? finalizers_release_found(&heap->finalizers) : (void)0)"),
    skips("rule-7-minor-clears-values-first", "queue_dead_finalizable", "clear_unreached_values"),
    skips("rule-7-early-freeing-clears-values-first", "condemn", "watch_clear_values_of"),

    assumes("rule-8-values-are-cleared-everywhere", "work_on_phase", "weak_clear_unmarked_values", "0"),

    skips("rule-9-read-shades", "marks_note_weak_read", "marks_barrier"),
    assumes("rule-9-doomed-value-is-not-read", "weak_revive", "major_keeps", "true"),
    assumes("rule-9-doomed-key-is-not-read", "ephemerons_next", "node_is_doomed", "false"),
    swaps("rule-9-removal-does-not-hold", "link_weakly", "weak_set_remove(weak, set, member)",
          "(weak_set_remove(weak, set, member), scope_hold(&heap->mutator.stacks, member))"),

    starts("rule-10-old-key-lives", "minor_keeps_ephemeron",
           "if (!weak_entry_is_dead(&pair->entry) && node_is_old(pair->entry.watched->target)) return false;"),
    skips("rule-10-young-entries-are-roots", "reach_roots", "reach_value"),
    skips("rule-10-settled-value-is-counted", "ephemeron_count_value", "hold_begin"),

    skips("rule-11-link-thaws", "relink_old", "node_thaw"),
    skips("rule-11-ephemeron-thaws", "ephemerons_put", "node_thaw"),
    starts("rule-11-large-parent-thaws", "is_ordinary_parent", "if (node_has(parent, NODE_FROZEN)) return true;"),
    skips("rule-11-thawed-is-a-root", "node_thaw", "node_pin"),

    skips("rule-12-freeing-shades-inline-links", "release_into", "marks_barrier"),
    swaps("rule-12-freeing-shades-other-links", "free_any", "HOLDS_DROPPED", "HOLDS_STALE"),
    assumes("rule-12-ephemerons-wait-for-marking", "free_any", "has_ephemerons", "false"),
    assumes("rule-12-candidate-is-not-doomed", "take_dead_candidate", "node_is_doomed", "false"),

    skips("rule-13-dropped-frame-is-no-root", "major_start", "frames_go_stale"),
    skips("rule-13-released-handle-is-no-root", "major_start", "handles_go_stale"),
    assumes("rule-13-garbage-shades-nothing", "release_into", "node_is_marked", "true"),

    skips("rule-14-lost-hold-is-a-suspect", "count_down_without_barrier", "suspect_note_node"),
    skips("rule-14-relinked-candidate-is-a-suspect", "take_dead_candidate", "suspect_note_node"),
    assumes("rule-14-cycle-is-not-dismissed", "are_harmless", "add_children", "true"),
    assumes("rule-14-ephemeron-is-not-dismissed", "add_children", "node_has", "false"),
    assumes("rule-14-no-dismissal-beside-garbage", "suspects_dismiss", "garbage_may_hold_nodes", "false"),
    assumes("rule-14-stuck-count-is-not-dismissed", "add_suspect", "node_count_is_stuck", "false"),

    skips("rule-15-new-entry-is-stamped", "join_watch", "weak_entry_stamp"),
    skips("rule-15-marking-stamps", "scan_watch", "weak_entry_stamp"),
    swaps("rule-15-frozen-is-stamped-for-good", "weak_entry_stamp", "UINT64_MAX", "0"),
    starts("rule-15-stamp-stays-for-other-keys", "add_stamps", "to->stamped_keys = to->stamped_keys && stamp < to->stamp;"),

    Mutation("rule-16-young-links-are-lent", "early_free", {"young_holds_lend(...)": "0", "young_holds_return(...)": ""}),
    assumes("rule-16-young-ephemerons-are-lent", "young_holds_lend", "ephemerons_lend_counts", "0"),
    assumes("rule-16-candidate-has-no-count", "take_dead_candidate", "node_is_counted", "false"),
    skips("rule-16-trial-restores-counts", "trial_queue_finalizers", "restore_counts"),

    assumes("rule-17-stuck-count-does-not-rise", "count_up_remembering", "node_count_is_stuck", "false"),
    assumes("rule-17-stuck-count-does-not-fall", "count_lower", "node_count_is_stuck", "false"),
    swaps("rule-17-stuck-count-does-not-rise-in-bulk", "count_up_by", "min_size(more, room)", "(more)"),
    assumes("rule-17-stuck-count-does-not-fall-in-bulk", "count_lower_repeats", "node_count_is_stuck", "false"),

    skips("rule-18-lost-link-pins", "link_apply", "node_pin"),
    skips("rule-18-lost-scope-entry-pins", "stack_pack", "node_pin"),
    skips("rule-18-lost-escape-pins", "scope_escape", "node_pin"),
    skips("rule-18-pin-is-a-root", "node_pin", "marks_note_pinned"),
    skips("rule-18-gray-overflow-rescans", "marks_shade", "marks_note_overflow"),
    assumes("rule-18-wide-overflow-scans-at-once", "wide_add", "scan_at_once", "0"),

    skips("rule-19-roots-are-counted", "minor_collect", "roots_flush"),
    drops_barrier("rule-19-changed-root-has-the-barrier", "handle_flush"),
    assumes("rule-19-living-locals-stay", "fields_end_locals", "local_index", "0"),
    starts("rule-19-coroutines-end-no-locals", "end_returned_locals",
           "fields_end_locals(&heap->mutator.fields, &heap->mutator.roots, stack_pointer, most);"),
    skips("rule-19-replaced-value-is-held", "assign_root_locked", "scope_hold"),
    assumes("rule-20-dead-node-is-no-object", "node_find", "node_is_dead", "false"),
    assumes("rule-20-dead-owner-is-no-object", "node_after_medium", "node_is_dead", "false"),
    starts("fields-overlap-changes-the-right-end", "transfer_without_overlap", "all.count -= all.count > 2;"),
    assumes("fields-replaced-links-go", "link_in_one_pass", "are_all_null", "true"),

    swaps("memory-long-array-is-marked", "scan_spill", "graph_shade_batch(g, b)", "(may_pause ? graph_shade_batch(g, b) : 0)"),
    skips("memory-large-payload-leads-to-its-node", "payload_lead_back", "pages_set_owner"),
    skips("memory-moved-payload-is-not-recent", "payload_move", "payload_forget_if_recent"),
    skips("memory-dead-payload-is-not-recent", "payload_forget", "payload_forget_if_recent"),
    skips("memory-used-run-is-cleared", "count_spare", "system_clear"),
    skips("memory-cached-run-is-cleared", "run_take", "system_clear"),
    assumes("memory-bitmaps-are-marked", "link_set_next", "bitmaps_next", "false"),
    skips("memory-used-mapping-is-cleared", "mapping_take", "system_clear"),
    skips("memory-used-block-has-free-headers", "add_block", "clear_headers"),

    # These free nothing that lives. They let garbage pile up, or lengthen a call.
    starts("pacing-calls-are-charged", "meter_charge", "return;"),
    starts("pacing-young-links-are-charged", "budget_charge_minor", "return;"),
    assumes("pacing-debt-is-paid-in-slices", "major_budget", "ledger_pause_room", "WORK_UNBOUNDED"),
    starts("pacing-clone-pays-for-its-links", "scheduler_after_copy", "return;"),
    starts("pacing-large-allocation-marks", "policy_large_share", "return 0;"),
    starts("pacing-removal-returns-its-stamp", "entry_unstamp", "return;"),
    swaps("pacing-iteration-skips-the-dead", "weak_entry_next", "table_next_stamped(entries, after, least)",
          "table_next(entries, after)"),
    assumes("pacing-refusals-share-a-major", "scheduler_make_room", "major_may_help", "true"),
    skips("pacing-refusal-uses-every-cell", "scheduler_make_room", "pools_use_every_cell"),
    assumes("pacing-least-live-follows-the-percent", "policy_least_live", "chosen_percent", "100"),
    starts("pacing-finalized-garbage-leaves-the-base", "trigger_follow_shrinking", "before = old_size_of(heap);"),
    skips("pacing-undercut-major-is-repeated", "trigger_major_ended", "repeat_if_undercut"),
    assumes("pacing-orphaned-records-are-dead", "free_with_attachments", "orphaned_bytes", "0"),
    starts("pacing-idle-backs-off", "policy_idle_periods", "return 1;"),

    assumes("rule-29-inline-move-is-forgotten", "moves_replace", "id_of", "(cell_id){0}"),
    assumes("rule-29-left-mapping-is-not-kept", "moves_remember", "mapping_is_reserved", "false"),
    skips("rule-29-finalizer-forgets-move", "begin_call", "moves_enter_finalizer"),
    skips("rule-29-move-outlasts-allocation", "make_object", "heap_forget_move"),

    # The rules of a shared heap.
    swaps("shared-21-call-ignores-epoch", "handshake_begin", "LIKELY(same)", "(acknowledged != STOP_REQUESTED || (same))"),
    starts("shared-21-ending-thread-lags", "dismiss", "registry_note_checkpoint(registry_of(heap), thread);"),
    assumes("shared-22-link-goes-at-once", "apply_each", "hold_defer_end", "count_down(__VA_ARGS__)"),
    assumes("shared-22-hold-goes-at-once", "hold_end", "hold_defer_end", "count_down(__VA_ARGS__)"),
    assumes("shared-22-frame-goes-at-once", "frame_drop", "epochs_are_on", "false"),
    skips("shared-22-ephemeron-value-goes-at-once", "ephemerons_put", "hold_for_epoch"),
    skips("shared-22-weak-read-holds-nothing", "note_read", "hold_for_epoch"),
    skips("shared-22-unrecorded-hold-is-ignored", "hold_end_unrecorded", "epoch_note_unrecorded"),
    omits_walk("shared-23-deferred-are-no-roots", "mark_start", "graph.epochs.deferred"),
    skips("shared-23-postponing-has-no-barrier", "hold_defer_end", "marks_barrier"),
    swaps("shared-23-pending-is-swept", "major_keeps", "node_is_promoted", "node_is_old"),
    swaps("shared-23-pending-is-tried", "cycle_search_add", "node_is_promoted", "node_is_old"),
    Mutation("shared-23-promoted-is-white", "promote_header", {"node_set_mark(n)": "(was_pending ? (void)0 : node_set_mark(n))"}),
    skips("shared-24-checkpoint-keeps-its-log", "thread_tell_all_holds", "thread_hand_over"),
    assumes("shared-24-busy-thread-is-parked", "park_some_lagging", "handshake_is_stopped", "true"),
    skips("shared-24-checkpoint-counts-no-scope", "thread_tell_all_holds", "stack_count_entries"),
    skips("shared-24-checkpoint-counts-no-root", "thread_tell_all_holds", "roots_flush"),
    skips("shared-25-link-does-not-publish", "try_relink", "mutator_publish"),
    skips("shared-25-exchange-leaves-parent-young", "try_swap", "publish_with_hold"),
    skips("shared-25-published-parent-has-no-hold", "apply_each", "hold_for_epoch"),
    skips("shared-25-admitted-has-no-hold", "node_admit", "hold_for_epoch"),
    skips("shared-25-admitted-before-its-children", "node_admit", "wait_for_children"),
    starts("shared-26-young-node-of-another-is-used", "mutator_may_use", "if (state != 0) return true;"),
    skips("shared-26-owner-is-not-waited-for", "checkpoint_force", "handshake_wait_until_stopped"),
    assumes("shared-27-removal-is-not-retried", "miss_removal", "epochs_are_on", "false"),
    assumes("shared-27-removal-is-retried-once", "retry_removal", "deferred_has_later", "false"),
    skips("shared-28-collect-does-not-synchronize", "collect_in_steps", "epochs_synchronize"),
    skips("shared-28-clone-does-not-synchronize", "scheduler_await_links", "epochs_synchronize"),
    swaps("shared-typed-1-store-after-the-call", "try_store_typed", "field_store(f, v)",
          "(path.is_shared ? handshake_end(&current_thread->handshake) : (void)0, interleave(), field_store(f, v))"),
    swaps("shared-typed-2-children-are-not-logged", "reach_children", "NODE_UNLOGGED", "0"),
    swaps("shared-typed-2-unlogged-is-written", "may_write_fields", "NODE_UNLOGGED", "0"),
    swaps("shared-typed-2-logged-is-counted-again", "promote_pending_any", "NODE_UNLOGGED", "NODE_TYPED"),
    skips("shared-typed-2-locked-store-leaves-pending", "typed_prepare_locked", "node_admit"),
    swaps("shared-typed-2-store-names-no-parent", "try_log_field", "link_cache_append(c, o, p, n)",
          "link_cache_append(c, ((void)(o), NULL), p, n)"),
    swaps("shared-typed-2-copy-reads-pending", "try_fill_typed", "NODE_PENDING", "0"),
    swaps("shared-typed-2-admitted-before-its-children", "node_admit", "wait_for_children(s, n)",
          "(node_has(n, NODE_TYPED) ? (void)0 : wait_for_children(s, n))"),
    swaps("shared-typed-3-hold-goes-at-once", "hold_change_field", "hold_end", "count_down"),
    skips("shared-typed-4-marking-awaits-nothing", "mark_may_end", "epoch_await_open"),
    assumes("shared-typed-4-others-are-ignored", "hear_stores_for_marking", "threads_others_are_active", "false"),
    starts("shared-typed-4-threads-are-never-stopped", "hear_stores_for_marking",
           "heap->scheduler->major.marker.epochs_awaited = 0;"),
    starts("shared-typed-4-search-enters-typed", "cycle_search_add", "search->hears_every_store = true;"),
    starts("shared-typed-5-address-leads-nowhere", "moves_remember", "left.is_in_field = false;"),
    skips("shared-typed-5-counts-are-trusted", "leave_to_heir", "count_stick"),
    skips("shared-typed-5-heir-has-no-hold", "leave_to_heir", "hold_for_epoch"),
    starts("shared-move-touches-dropped-source", "move_any", "copy_and_clear(slot, from, pointer); return;"),
    skips("shared-pages-ahead-are-not-touched", "fault_pages_ahead", "system_populate"),
    assumes("shared-child-awaits-the-handler", "relief_is_heard", "finalizer_is_running", "true"),
    assumes("shared-29-move-of-another-is-unknown", "moved_from", "threads_find_move", "NULL"),
    assumes("shared-29-all-of-a-shrunk-payload-is-withheld", "moves_remember", "pages_truncate",
            "((extent){left.address, left.capacity})"),
    swaps("shared-destructor-is-forgotten", "threads_yield_lock", "act_for_own_thread(heap, own)",
          "mutator_act_for(&(heap)->mutator, own)"),
    assumes("shared-29-checked-move-is-forgotten", "moves_remember", "id_of", "(cell_id){0}"),

    # Labels, the profile and pressure.
    skips("labels-stay-in-free-cells", "heap_set_options", "labels_stop"),
    skips("labels-are-never-freed", "metadata_free", "label_free"),
    skips("labels-miss-survivors", "minor_collect", "label_log_flush"),
    skips("labels-miss-inspection", "scheduler_count_every_hold", "heap_flush_labels"),
    assumes("labels-go-by-address", "recent_name", "strcmp", "0"),
    skips("production-samples-never-die", "metadata_free", "samples_free"),
    assumes("production-budget-passes-samples", "budget_renew", "budget_room_before_sample", "SIZE_MAX"),
    assumes("production-medium-payload-passes-samples", "has_medium_cell", "budget_room_before_sample", "SIZE_MAX"),
    assumes("production-minor-ignores-cycles", "may_have_cycles", "graph_has_suspects", "false"),
    starts("production-free-cells-are-pressure", "useless_bytes", "return space->free_cell_bytes;"),

    # Limits, and what is scarce.
    starts("limits-useless-cells-are-room", "useless_bytes", "return 0;"),
    starts("limits-cycles-are-not-sampled", "sample_suspects", "return;"),
    starts("limits-refusal-is-not-told", "pressure_note_refusal", "return;"),
    starts("limits-large-drops-wait", "pressure_drops_allowed", "return SIZE_MAX;"),
    starts("limits-threads-keep-their-nurseries", "policy_minor_within", "return usual;"),
    starts("limits-epochs-ignore-the-limit", "epochs_set_leeway", "bytes = WORK_UNBOUNDED;"),
    starts("limits-cgroup-is-read-once", "pressure_follow_machine", "return false;"),
    starts("limits-cgroup-implies-nothing", "heap_follow_machine", "implied_limit = 0;"),
    swaps("limits-armings-bring-no-minor", "scheduler_after_arming", "BYTES_PER_ARMING", "0"),
    skips("limits-armings-close-no-epoch", "count_arming", "epochs_note_arming"),
    starts("limits-armings-bring-no-major", "is_worth_finalizers", "return false;"),
    assumes("limits-their-majors-are-unbounded", "is_worth_finalizers", "major_estimate", "0"),
    starts("limits-finalizers-are-outrun", "outruns_finalizers", "return false;"),
    starts("limits-one-request-closes-all", "share_of_finalizers", "return SIZE_MAX;"),
    starts("limits-refused-thread-goes-on", "throttle_after_refusal", "return;"),
    starts("limits-clearing-never-finalizes", "finalizers_are_neglected", "return false;"),
    starts("limits-clearing-finalizes-a-burst", "finalizers_are_neglected", "return finalizers_pending(finalizers) >= 10000;"),
    starts("limits-large-allocation-frees-nothing", "free_before_large", "return;"),
    starts("limits-large-allocation-outruns-major", "trigger_major_is_outgrown", "return false;"),
    starts("limits-no-weak-trial", "trigger_note_weak_read", "return false;"),
    Mutation("limits-weak-trial-ignores-the-young", "weak_trial_advance", {"young_holds_lend(...)": "0", "young_holds_return(...)": ""}),
    skips("limits-weak-trial-ignores-scopes", "run_weak_trial", "stack_count_entries"),
    assumes("limits-no-larger-cell", "new_small", "pools_class_with_cells", "class_index"),
    starts("limits-sparse-blocks-refill", "nursery_set_thrift", "is_thrifty = false;"),
    starts("limits-busy-heap-keeps-block-pages", "release_unused_block_pages", "return;"),
    starts("limits-quiet-heap-keeps-block-pages", "has_surplus_in_blocks", "return false;"),
]
