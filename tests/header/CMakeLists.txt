gengc_plain_test(header-macros macros.c LABELS core valgrind)
gengc_plain_test(header-manualgc manualgc.c LABELS core valgrind)
target_include_directories(test-header-manualgc PRIVATE ${PROJECT_SOURCE_DIR}/include/gengc/manualgc)

if(CMAKE_CROSSCOMPILING)
    return()
endif()
gengc_require(BOEHM_INCLUDE_DIR HEADER gc.h APT libgc-dev)
gengc_require(GCC_PROGRAM PROGRAM g++ APT g++)
gengc_require(CLANG_PROGRAM PROGRAM clang++ APT clang)
foreach(compiler gcc clang)
    gengc_script_test(header-${compiler} LABELS release-only
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/dialects ${compiler} $<TARGET_FILE:gengc>)
endforeach()
