if(NOT TARGET gengc-bench)
    return()
endif()

set(run ${PROJECT_SOURCE_DIR}/bench/run)
set(programs ${PROJECT_BINARY_DIR}/bench)

gengc_require(GNUPLOT PROGRAM gnuplot APT gnuplot-nox)
gengc_require(GIT PROGRAM git APT git)

# With verify=on, a pointer that a workload stores without declaring its link is an error.
gengc_script_test(bench-links
    COMMAND ${run} table --programs ${programs} --peers gengc --runs 1 --scale 0.0005 --options verify=on)
gengc_script_test(bench-counts LABELS release-only COMMAND ${run} counts --programs ${programs})

foreach(suite runner commands baseline)
    gengc_script_test(bench-${suite} LABELS release-only
        COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/bench BENCH_PROGRAMS=${programs}
                ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py)
endforeach()

# The recorded counts belong to one compiler, build type and architecture.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_BUILD_TYPE STREQUAL "Release" AND GENGC_LTO
   AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    gengc_require(VALGRIND PROGRAM valgrind APT valgrind)
    gengc_script_test(bench-instructions LABELS release-only COMMAND ${run} instructions --programs ${programs})
endif()
