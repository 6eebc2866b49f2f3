if(CMAKE_CROSSCOMPILING)
    return()
endif()

# Adds NAME for plain heaps, and NAME-shared and NAME-background, which run the same program.
function(cpp_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LABELS")
    gengc_plain_test(${name} ${ARGN})
    foreach(kind shared background)
        gengc_script_test(${name}-${kind} COMMAND test-${name} ${kind} LABELS ${arg_LABELS})
    endforeach()
endfunction()

cpp_test(cpp main.cpp classes.cpp containers.cpp cycles.cpp pointers.cpp proofs.cpp threads.cpp INTERNAL LABELS core threads)
cpp_test(cpp-programs main.cpp programs.cpp INTERNAL)
# Only a shared heap's programs have threads.
set_tests_properties(cpp-programs-shared PROPERTIES LABELS threads)
add_dependencies(tests-threads test-cpp-programs)
cpp_test(cpp-scale main.cpp scale.cpp LABELS release-only)
gengc_script_test(cpp-ported LABELS release-only
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/ported ${CMAKE_CXX_COMPILER} $<TARGET_FILE:gengc>)
# Never built. It gives clang-tidy the flags for that program.
add_library(test-cpp-ported OBJECT EXCLUDE_FROM_ALL ported.cpp)
