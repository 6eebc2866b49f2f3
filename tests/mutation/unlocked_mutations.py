"""Mutations of the rules for the calls that a thread of a shared heap makes without the lock."""

from mutations import assumes, skips, starts

UNLOCKED_MUTATIONS = [
    starts("unlocked-locals-end-after-checkpoint", "end_locals_before_minor", "lags = false;"),
    skips("unlocked-locals-end-before-minor", "end_locals_before_minor", "fields_end_borrowed"),
    skips("unlocked-locals-owner-is-stopped", "threads_claim_local", "checkpoint_force"),
    skips("unlocked-locals-given-back-when-parked", "thread_park", "fields_give_back"),
    skips("unlocked-local-scope-takes-replaced", "try_assign_local", "stack_push"),
    assumes("unlocked-locals-page-takes-strays", "open_page", "take_from_elsewhere", "(node *)NULL"),
    skips("unlocked-hold-publishes", "try_hold", "mutator_publish"),
    skips("unlocked-hold-is-logged", "try_hold", "link_cache_append"),
    skips("unlocked-parking-publishes", "log_new_entries", "mutator_publish"),
    skips("unlocked-parking-is-logged", "log_new_entries", "link_cache_append"),
        assumes("unlocked-packing-defers", "uncount_entries", "epochs_are_on", "false"),
    assumes("unlocked-stack-is-claimed", "try_switch", "stack_claim", "(stack_state *)NULL"),
]
