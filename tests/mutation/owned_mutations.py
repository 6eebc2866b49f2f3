"""Mutations of use counts, of the search for their cycles and its proof, and of ties.

mutations.py explains the form."""

from mutations import assumes, skips, starts, swaps

OWNED_MUTATIONS = [
    # 35: the proof.
    assumes("owned-cycle-is-not-proved", "use_graph_break", "is_held_from_outside", "false"),
    swaps("owned-one-check", "count_outer_uses", "use_leads_to(u, c)", "(check == 2 || use_leads_to(u, c))"),
    assumes("owned-members-are-not-watched", "count_outer_uses", "control_set", "control_word(member->control)"),
    starts("owned-moves-are-not-warned", "use_graph_suspect", "return;"),
    starts("owned-thread-does-not-wait", "gc_use_await", "return;"),
    skips("owned-weak-outlasts-its-cycle", "use_graph_break", "control_set"),
    assumes("owned-tied-member-is-dead", "is_held_from_outside", "control_word", "0"),
    assumes("owned-cycle-is-broken-twice", "use_graph_break", "control_uses", "1"),
    # 36: the order of destruction.
    starts("owned-storage-is-emptied", "follow_edge", "edge->is_of_part = false;"),
    assumes("owned-path-starts-in-storage", "use_graph_order", "control_is_part", "!control_is_part(__VA_ARGS__)"),
    skips("owned-spared-stays-expired", "destroy_cycles", "control_clear"),
    swaps("owned-nesting-has-no-bound", "destroy_nested", "NESTING_MAX", "SIZE_MAX"),
    assumes("owned-manual-defers-nothing", "destroy_unused", "finalizers_are_automatic", "true"),
    skips("owned-exit-breaks-no-cycle", "destroy_living", "break_all"),
    # 37: who may count, and for how long the memory stays.
    assumes("owned-any-thread-counts", "require_counting", "control_may_be_counted", "true"),
    skips("owned-survivors-are-not-told", "destroy_orphan_all", "control_set"),
    assumes("owned-posts-are-ignored", "decrements_apply", "ownership_has_changes", "false"),
    # 38: ties.
    starts("owned-call-ties-nothing", "tied_if_owned", "return found && node_is_owned(found) ? NULL : found;"),
    assumes("owned-buffered-store-is-missed", "destroy_unused", "stores_are_waiting", "false"),
    skips("owned-tie-is-no-root", "mark_start", "ties_start_major"),
    skips("owned-marking-reaches-no-member", "scan_any", "ties_note_marked"),
    assumes("owned-field-misses-the-stand-in", "scan_any", "node_is_owned", "false"),
    skips("owned-revival-reaches-no-member", "tie_revive", "use_graph_reach"),
    skips("owned-trial-frees-what-destructors-need", "condemn_member", "marks_shade"),
    swaps("owned-trial-ends-before-finalizers", "shade_next_root", "PHASE_REVIVE", "PHASE_MARK"),
    swaps("owned-mixed-cycle-has-no-trial", "start_major", "ties_begin_trial(t, c)",
          "ownership_unpin_all(&heap->ownership, c)"),
    # The pace.
    assumes("owned-young-are-not-recorded", "allow_more", "ownership_wants_young", "false"),
    assumes("owned-number-brings-no-search", "scheduler_before_owned", "use_search_is_due", "false"),
    skips("owned-makers-are-not-slowed", "scheduler_before_owned", "threads_yield_lock"),
    assumes("owned-search-is-outrun", "scheduler_owned_until_look", "use_search_is_under_way", "false"),
    skips("owned-idle-heap-is-not-searched", "end_period", "suspect_owned"),
]
