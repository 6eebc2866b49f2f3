cmake_minimum_required(VERSION 3.21)

# The header is the one place that states the version.
file(STRINGS include/gengc/gc.h version_line REGEX "^#define GENGC_VERSION \"")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(gengc VERSION ${version} LANGUAGES C
        DESCRIPTION "A generational garbage collector for long-running servers")

option(GENGC_BUILD_BENCH "Build the benchmarks and the example server" ${PROJECT_IS_TOP_LEVEL})
option(GENGC_INSTALL "Generate the install rules" ${PROJECT_IS_TOP_LEVEL})
option(GENGC_JEMALLOC "Take memory from jemalloc, and not straight from the kernel" ON)
option(GENGC_SHARED_JEMALLOC "Use the host's libjemalloc.so instead of a private copy" OFF)
option(GENGC_LTO "Optimise the library as one unit (GCC only)" ON)
option(GENGC_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, RelWithDebInfo, MinSizeRel or Debug" FORCE)
    endif()
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
    include(CTest)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)

# Valgrind 3.19 gives up on a program that has Clang's DWARF 5 in it.
add_compile_options($<$<OR:$<COMPILE_LANG_AND_ID:C,Clang>,$<COMPILE_LANG_AND_ID:CXX,Clang>>:-fdebug-default-version=4>)

# A sanitizer or coverage build: its speed and memory use say nothing about the product.
if(CMAKE_C_FLAGS MATCHES "-fsanitize=|--coverage")
    set(GENGC_INSTRUMENTED TRUE)
else()
    set(GENGC_INSTRUMENTED FALSE)
endif()

include(GNUInstallDirs)
include(src/packaging/helpers.cmake)
find_package(Threads REQUIRED)

add_subdirectory(src)

# The library is C. Only a benchmark and the tests of gc.hpp need a C++ compiler.
if((GENGC_BUILD_BENCH OR (PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)) AND NOT CMAKE_CROSSCOMPILING)
    enable_language(CXX)
    set(CMAKE_CXX_STANDARD 17)
    set(CMAKE_CXX_EXTENSIONS OFF)
    # So a sanitizer or coverage build covers both languages.
    set(CMAKE_CXX_FLAGS "${CMAKE_C_FLAGS}")
    set(CMAKE_CXX_FLAGS_DEBUG "${CMAKE_C_FLAGS_DEBUG}")
endif()
if(GENGC_BUILD_BENCH AND EXISTS ${PROJECT_SOURCE_DIR}/bench/CMakeLists.txt)
    add_subdirectory(bench)
endif()
# Under add_subdirectory, BUILD_TESTING is the host's switch for the host's tests.
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
    add_subdirectory(tests)
endif()
