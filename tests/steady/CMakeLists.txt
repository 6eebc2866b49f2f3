# Generated steady-state servers. Run without ctest, test-steady replays a seed; ./many runs thousands.
gengc_plain_test(steady main.c interlude.c monitor.c plan.c record.c run.c server.c tenant.c
    ../model/choices.c ../model/fixed_entropy.c LIBRARIES test_support ARGS 36 LABELS release-only TIMEOUT 300)

# A queue of finalizable objects with many links, in which what a major leaves alive is hardest to estimate.
gengc_script_test(steady-finalizable-links
    COMMAND ${CMAKE_COMMAND} -E env GENGC_SEED=1086 $<TARGET_FILE:test-steady> LABELS release-only)
