# What a long-running server relies on, asserted by counters and by the kernel's figures.
foreach(subject minor_cost pacing memory_return prefork memory_limits hard_limit many_heaps scarcity crowds eviction)
    string(REPLACE "_" "-" name ${subject})
    gengc_criterion_test(life-${name} ${subject}_test.c LIBRARIES test_support test_heaps LABELS release-only)
endforeach()
foreach(subject pauses debts flat_memory thresholds repeatable large_requests)
    string(REPLACE "_" "-" name ${subject})
    gengc_criterion_test(life-${name} ${subject}_test.c call_meter.c ../model/choices.c
        LIBRARIES test_support test_heaps LABELS release-only)
endforeach()

foreach(program heap_per_thread shared_heap handle_handover)
    string(REPLACE "_" "-" name ${program})
    gengc_plain_test(life-${name} INTERNAL ${program}.c LIBRARIES test_support LABELS threads)
endforeach()
# The sanitizers' own allocators do not survive a fork among threads.
gengc_plain_test(life-fork-among-threads INTERNAL fork_among_threads.c LIBRARIES test_support LABELS release-only)

if(NOT CMAKE_CROSSCOMPILING)
    gengc_require(JANSSON MODULE jansson APT libjansson-dev)
    gengc_require(ISO_CODES MODULE iso-codes APT iso-codes)
    gengc_criterion_test(life-jansson jansson_test.c LIBRARIES test_support test_heaps PkgConfig::JANSSON)
    target_compile_definitions(test-life-jansson PRIVATE ISO_CODES_JSON="${ISO_CODES_PREFIX}/share/iso-codes/json")
endif()
