# Functions shared by the library, the benchmarks and the tests.

# gengc_warnings(TARGET): the project's warnings, which are errors with GENGC_WERROR.
function(gengc_warnings target)
    target_compile_options(${target} PRIVATE
        -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wvla
        $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>
        $<$<BOOL:${GENGC_WERROR}>:-Werror>)
endfunction()

# Finds one dependency, or stops and names the Debian package that has it.
#
#   gengc_require(NAME MODULE libuv      APT libuv1-dev)        defines the target PkgConfig::NAME
#   gengc_require(NAME PROGRAM redis-cli APT redis-tools)       sets NAME to the program's path
#   gengc_require(NAME LIBRARY gc        APT libgc-dev)         sets NAME to the library's path
#   gengc_require(NAME HEADER gc/gc.h    APT libgc-dev)         sets NAME to the include folder
#
# OTHERWISE gives the way to do without it, if that is not to build the library alone.
function(gengc_require name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "MODULE;PROGRAM;LIBRARY;HEADER;APT;OTHERWISE" "")
    if(arg_MODULE)
        find_package(PkgConfig QUIET)
        gengc_require(PKG_CONFIG_EXECUTABLE PROGRAM pkg-config APT pkgconf)
        pkg_check_modules(${name} QUIET IMPORTED_TARGET GLOBAL ${arg_MODULE})
        set(found ${${name}_FOUND})
    else()
        if(arg_PROGRAM)
            find_program(${name} ${arg_PROGRAM})
        elseif(arg_LIBRARY)
            find_library(${name} ${arg_LIBRARY})
        else()
            find_path(${name} ${arg_HEADER})
        endif()
        set(found ${${name}})
    endif()
    if(NOT arg_OTHERWISE)
        string(CONCAT arg_OTHERWISE "Or get all that the tests need, with no service left running:\n  .ci/install\n"
            "Or build the library alone:\n  cmake -B build -DBUILD_TESTING=OFF -DGENGC_BUILD_BENCH=OFF")
    endif()
    if(NOT found)
        message(FATAL_ERROR
            "gengc needs ${arg_MODULE}${arg_PROGRAM}${arg_LIBRARY}${arg_HEADER}, which was not found. Install it:\n"
            "  sudo apt-get install ${arg_APT}\n"
            "${arg_OTHERWISE}")
    endif()
endfunction()
