"""Mutations of the rules for typed objects, in a heap that is not shared. mutations.py explains the form."""

from mutations import assumes, skips, starts

TYPED_MUTATIONS = [
    starts("typed-release-before-sweep", "release_fields_some", "if (budget > 0) { return 0; }"),
    skips("typed-shift-barrier", "shift_fields", "marks_barrier"),
    starts("typed-heir", "moves_forget", "moves->latest.left.is_in_field = false;"),
    assumes("typed-heir-doubt", "leave_to_heir", "owner_in_doubt", "(node *)NULL"),
    skips("typed-loose-field", "field_value_argument", "graph_note_loose_field"),
    assumes("typed-weak-before-steps", "release_some_fields", "weak_forget", "0"),
    skips("typed-flush-before-stores", "stores_apply", "mutator_flush_links"),
    skips("typed-tail-cleared", "mutator_grant", "store_buffer_note_tail"),
    assumes("typed-outside-value-is-named", "is_loose", "page_map_name", "true"),
    assumes("rule-1-blind-stores-before-young-removal", "try_relink", "blind_stores_may_wait", "false"),
    skips("rule-1-one-set-for-a-batch", "apply_blind_store_any", "links_keep_arrays"),
    assumes("stretch-promotes-ahead", "run_minor_for", "plan_nursery_is_stretched", "false"),
    starts("stretch-grows", "stretch_note_scope_end", "stretch->most = 0;"),
    skips("typed-thaw", "typed_prepare_locked", "node_thaw"),
    skips("typed-zero-on-resize", "typed_extend_locked", "zero_bytes"),
    skips("typed-drop-on-resize", "typed_cut_locked", "count_change"),
    skips("typed-scope-holds-replaced", "hold_replaced", "scope_hold"),
    skips("typed-shadow-check", "typed_prepare_locked", "shadow_check"),
    skips("typed-shadow-of-shift", "shift_fields", "shadow_note_store"),
]
