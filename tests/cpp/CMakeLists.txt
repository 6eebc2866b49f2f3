if(CMAKE_CROSSCOMPILING)
    return()
endif()

gengc_plain_test(cpp main.cpp classes.cpp pointers.cpp threads.cpp vectors.cpp INTERNAL LABELS core threads)
gengc_plain_test(cpp-graphs main.cpp graphs.cpp INTERNAL)
gengc_plain_test(cpp-scale main.cpp scale.cpp LABELS release-only)
