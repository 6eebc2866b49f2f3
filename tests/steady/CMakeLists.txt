# Generated steady-state servers. Run without ctest, test-steady replays a seed; ./many runs thousands.
gengc_plain_test(steady main.c interlude.c monitor.c plan.c record.c run.c server.c tenant.c
    ../model/choices.c ../model/fixed_entropy.c LIBRARIES test_support ARGS 36 LABELS release-only TIMEOUT 300)
