# Takes the arguments of gengc_criterion_test, for tests that are written with support/heap_test.h. Adds NAME,
# which runs them in plain heaps, and NAME-shared and NAME-background, which run the same program.
function(test_in_every_kind name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LABELS")
    gengc_criterion_test(${name} ${ARGN} LIBRARIES test_support test_heaps)
    if(NOT TEST ${name})
        return()
    endif()
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT GENGC_TEST_KIND=plain)
    # Under an emulator the other kinds would add minutes, and it keeps the host's order of memory anyway.
    if(CMAKE_CROSSCOMPILING_EMULATOR)
        return()
    endif()
    foreach(kind shared background)
        gengc_script_test(${name}-${kind} COMMAND test-${name} -j1 LABELS ${arg_LABELS})
        set_property(TEST ${name}-${kind} APPEND PROPERTY ENVIRONMENT GENGC_TEST_KIND=${kind})
        set_property(TEST ${name}-${kind} PROPERTY FAIL_REGULAR_EXPRESSION "Tested: 0 ")
    endforeach()
endfunction()
