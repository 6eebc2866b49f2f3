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
cpp_test(cpp-programs main.cpp programs.cpp INTERNAL LABELS threads)
cpp_test(cpp-scale main.cpp scale.cpp LABELS release-only)
