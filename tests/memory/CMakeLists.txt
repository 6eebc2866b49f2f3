# Memory of every size, as the kernel counts it.
foreach(subject limit resizing reuse process)
    gengc_criterion_test(memory-${subject} ${subject}_test.c sweep.c ../model/choices.c
        LIBRARIES test_support test_heaps LABELS release-only)
endforeach()
gengc_criterion_test(memory-ceiling INTERNAL ceiling_test.c LIBRARIES test_support test_heaps LABELS release-only)
gengc_criterion_test(memory-pages INTERNAL pages_test.c LIBRARIES test_support test_heaps LABELS core)
if(NOT CMAKE_CROSSCOMPILING AND NOT GENGC_INSTRUMENTED)
    gengc_require(PEER_JEMALLOC LIBRARY jemalloc APT libjemalloc-dev)
    gengc_criterion_test(memory-survivors survivors_test.c ../model/choices.c
        LIBRARIES test_support test_heaps ${PEER_JEMALLOC} LABELS release-only)
endif()
