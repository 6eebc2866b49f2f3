"""Mutations of what a thread of a shared heap does for buffers and destructors without the lock.

mutations.py explains the form."""

from mutations import assumes, skips, starts, swaps

STOCK_MUTATIONS = [
    swaps("shared-stock-is-not-used", "take_large_payload", "CACHED_PAGES_MAX", "0"),
    assumes("shared-stock-gets-no-dead-run", "free_remote_payload", "remote_give_to_stock", "false"),
    skips("shared-stock-run-is-not-zeroed", "run_stock_take", "system_clear"),
    swaps("shared-stock-run-is-too-long", "run_stock_take", "STOCK_SLACK_DIVISOR", "1 * 64"),
    skips("shared-stock-payload-is-still-counted", "free_remote_payload", "payload_forget"),
    assumes("shared-stock-has-no-bound", "run_stock_give", "stock_has_room", "stock->runs != NULL"),
    assumes("shared-stock-takes-a-mapping", "run_stock_give", "extent_is_run", "true"),
    skips("shared-stock-is-not-trimmed", "run_stock_renew", "trim_stock"),
    assumes("shared-stock-never-drains", "run_stock_renew", "excess", "SIZE_MAX"),
    assumes("shared-stock-is-not-refilled", "replace_lost_runs", "run_cache_take", "NULL"),
    skips("shared-stock-outlasts-parking", "nursery_empty", "run_stock_empty"),
    starts("shared-stock-ignores-the-limit", "retention_renew_stock", "leeway_of_thread = SIZE_MAX;"),
    swaps("shared-stock-ignores-stress", "retention_renew_stock", "quarantine",
          "usage.has_typed && heap->graph.quarantine"),
    assumes("shared-stock-is-outgrown", "policy_minor", "large_divisor", "sooner * large_divisor(__VA_ARGS__)"),
    swaps("shared-buffers-are-faulted-ahead", "retention_wants_pages_ahead", "block_bytes", "committed"),
    assumes("shared-arming-takes-the-lock", "try_set_destructor", "scheduler_try_arming", "false"),
    assumes("shared-arming-changes-an-old-node", "try_set_destructor", "node_is_old", "false"),
    skips("shared-arming-is-not-reported", "thread_hand_over", "destructors_report_armings"),
    skips("shared-arming-brings-no-minor", "scheduler_try_arming", "budget_charge"),
]
