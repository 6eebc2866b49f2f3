gengc_criterion_test(inspect capture.c why_test.c census_test.c missed_links_test.c log_test.c streams_test.c
    retained_test.c statistics_test.c stress_test.c strict_test.c INTERNAL LABELS core LIBRARIES test_support test_heaps)
gengc_criterion_test(inspect-scale capture.c scale_test.c LIBRARIES test_support test_heaps)

if(CMAKE_CROSSCOMPILING)
    return()
endif()
gengc_require(DOT PROGRAM dot APT graphviz)
gengc_require(PROMTOOL PROGRAM promtool APT prometheus)
gengc_require(PYTHON PROGRAM python3 APT python3)
gengc_require(VALGRIND PROGRAM valgrind APT valgrind)

function(inspect_program name source)
    add_executable(inspect-${name} ${source})
    compile_as_test(inspect-${name} FALSE)
endfunction()

function(inspect_script name)
    gengc_script_test(inspect-${name} COMMAND ${CMAKE_COMMAND} -E env
        PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR} PROGRAMS=${CMAKE_CURRENT_BINARY_DIR}
        ${PYTHON} -B -m unittest test_${name})
endfunction()

inspect_program(sample sample.c)
set_target_properties(inspect-sample PROPERTIES ENABLE_EXPORTS ON)
inspect_script(formats)

# These show what a user's checker finds with the library as it is installed, so it must have none of its own.
if(NOT GENGC_INSTRUMENTED)
    inspect_program(uses uses.c)
    inspect_program(uses-asan uses.c)
    target_compile_options(inspect-uses-asan PRIVATE -fsanitize=address)
    target_link_options(inspect-uses-asan PRIVATE -fsanitize=address)
    inspect_script(checkers)
endif()
