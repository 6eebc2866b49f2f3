# What an operator uses: the heap profile, the handlers, the alerting rules and the gdb script.
gengc_criterion_test(production pressure_test.c collection_test.c causes_test.c INTERNAL
    LIBRARIES test_support test_heaps)
gengc_plain_test(production-threads threads.c INTERNAL LABELS threads)

if(CMAKE_CROSSCOMPILING OR GENGC_INSTRUMENTED)
    return()
endif()
gengc_require(GDB PROGRAM gdb APT gdb)
gengc_require(GO PROGRAM go APT golang-go)
gengc_require(PROMTOOL PROGRAM promtool APT prometheus)
gengc_require(PYTHON PROGRAM python3 APT python3)

add_library(production-module SHARED module.c)
compile_as_test(production-module FALSE)
add_executable(production-leaks leaks.c)
compile_as_test(production-leaks FALSE production-module)
add_custom_target(test-production-profile DEPENDS production-leaks)
add_executable(production-crash crash.c)
compile_as_test(production-crash FALSE)

foreach(name profile gdb)
    gengc_script_test(production-${name} COMMAND ${CMAKE_COMMAND} -E env
        PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR} PROGRAMS=${CMAKE_CURRENT_BINARY_DIR} LIBRARY=$<TARGET_FILE:gengc>
        ${PYTHON} -B -m unittest test_${name})
endforeach()
gengc_script_test(production-alerts COMMAND ${PROMTOOL} test rules ${CMAKE_CURRENT_SOURCE_DIR}/alerts_test.yml)
