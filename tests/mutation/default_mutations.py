"""Mutations of the rules for the default heap and its guests. mutations.py explains the form."""

from mutations import assumes, skips, starts

DEFAULT_MUTATIONS = [
    starts("default-first-stays", "shell_offer_as_default", "default_shell = NULL;"),
    starts("default-only-from-init", "share", "host_of(heap)->is_from_init = true;"),
    skips("default-once-shared", "share", "offer_as_default"),
    skips("default-use-chooses", "gc_heap_use", "thread_set_chosen"),
    skips("default-borrowing-does-not-choose", "current_heap_restore", "thread_set_chosen"),
    skips("default-library-thread", "run_background", "thread_set_chosen"),
    starts("default-base-does-not-join", "base_checked", "gc_depth();"),
    starts("default-shell-outlasts-heap", "shell_release", "if (shell->phase == SHELL_EMPTY) { shell->keepers = 1; }"),
    starts("default-end-waits-for-calls", "is_in_call", "if (other) { return false; }"),
    starts("default-calls-wait-for-outcome", "guest_begin_call",
           "if (!guest_heap_has_ended()) { attachment_of(guest_thread)->calls++; return true; }"),
    assumes("default-entries-stop-end", "is_guest_with_holds", "stack_recent_entries", "0"),
    assumes("default-locals-stop-end", "is_guest_with_holds", "fields_have_locals", "false"),
    skips("default-guests-are-stopped", "guests_need", "registry_stop_all"),
    skips("default-refused-exit", "gc_exit", "attachment_leave"),
    assumes("default-room-sees-end", "gc_room", "current_heap_has_ended", "false"),
    assumes("default-finalizers-see-end", "gc_run_finalizers", "current_heap_has_ended", "false"),
]
