# Run without arguments, test-interleaved says how to replay a seed.
gengc_plain_test(interleaved interleaved.c interleaved_calls.c interleaved_checks.c turns.c ../model/choices.c
    INTERNAL ARGS 600)
gengc_plain_test(shared-structures structures.c INTERNAL LABELS core threads)
gengc_plain_test(shared-rules rules.c rules_calls.c rules_life.c rules_background.c rules_epochs.c
    rules_first_calls.c rules_default.c rules_lease.c rules_locks.c rules_unlocked.c ../support/process.c
    INTERNAL LABELS core threads)
