# Generated steady-state servers. Run without ctest, test-steady replays a seed; ./many runs thousands.
gengc_plain_test(steady main.c interlude.c monitor.c plan.c record.c run.c server.c tenant.c workers.c pipeline.c cache.c
    ../model/choices.c ../model/fixed_entropy.c LIBRARIES test_support ARGS 20 LABELS release-only TIMEOUT 300)

# Rare shapes: a queue of finalizable objects with many links (1086), a wide young parent under a short max_pause
# (2176), hundreds of finalizable objects that die with one parent (2226), finalizable garbage that leaves the
# side tables sparse (4421), a finalizable queue with long requests under a hard limit (8386), dead cycles that
# own large weak maps and are read weakly (10124), finalizers that run with no minor in sight (10291), and seven
# ages of a large nursery of tiny objects (12553).
foreach(seed 1086 2176 2226 4421 8386 10124 10291 12553)
    gengc_script_test(steady-${seed}
        COMMAND ${CMAKE_COMMAND} -E env GENGC_SEED=${seed} GENGC_BUFFERS=0 $<TARGET_FILE:test-steady>
        LABELS release-only)
endforeach()

# A few dead cycles that own most of the heap (485), and a new chunk under a short max_pause (577).
foreach(seed 485 577)
    gengc_script_test(steady-${seed} LABELS release-only
        COMMAND ${CMAKE_COMMAND} -E env GENGC_SEED=${seed} $<TARGET_FILE:test-steady>)
endforeach()

# Under a high threshold, garbage that refills the room left in the side tables has to count as growth.
gengc_script_test(steady-6118 LABELS release-only COMMAND ${CMAKE_COMMAND} -E env GENGC_SEED=6118 GENGC_BUFFERS=0
    GENGC_OPTIONS=major=400%,labels=on,early_free=off $<TARGET_FILE:test-steady>)

gengc_script_test(steady-typed LABELS release-only TIMEOUT 300
    COMMAND ${CMAKE_COMMAND} -E env GENGC_TYPED=1 $<TARGET_FILE:test-steady> 8)

foreach(kind pipeline cache)
    gengc_script_test(steady-${kind}-typed LABELS release-only TIMEOUT 300
        COMMAND ${CMAKE_COMMAND} -E env GENGC_TYPED=1 GENGC_SERVER=${kind} $<TARGET_FILE:test-steady> 8)
    gengc_script_test(steady-${kind} LABELS release-only TIMEOUT 300
        COMMAND ${CMAKE_COMMAND} -E env GENGC_SERVER=${kind} $<TARGET_FILE:test-steady> 20)
endforeach()

foreach(option shared background)
    gengc_script_test(steady-${option} LABELS release-only
        COMMAND ${CMAKE_COMMAND} -E env GENGC_OPTIONS=${option}=on $<TARGET_FILE:test-steady> 4)
endforeach()
