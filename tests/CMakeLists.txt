# Every folder here that has a CMakeLists.txt is added. It declares its tests with:
#
#   gengc_criterion_test(NAME SOURCE... [INTERNAL] [LABELS label...] [LIBRARIES library...] [TIMEOUT seconds])
#   gengc_plain_test(NAME SOURCE...     the same, and [ARGS argument...])       has a main; passes on exit 0
#   gengc_script_test(NAME COMMAND word... [LABELS label...] [TIMEOUT seconds])  runs any command
#   gengc_fuzzer(NAME SOURCE... [INTERNAL] [LIBRARIES library...] [ARGS argument...])
#
# The first two build the target test-NAME and add the test NAME. They link libgengc.so, or with INTERNAL
# gengc_internal: the same sources with assertions on, GENGC_TESTING defined and src/ on the include path.
# tests/ is always on the include path, and _GNU_SOURCE is defined.
# The timeout is 120 s unless given, and three times as long in sanitizer, coverage and cross builds.
#
# gengc_fuzzer takes sources that define LLVMFuzzerTestOneInput. The fuzz preset links them as fuzz-NAME and
# adds a short seeded run, with ARGS (a -dict=, a folder of seeds) passed to libFuzzer. Other builds only
# compile them.
#
# Every test runs in the release and asan builds, but for what its labels say:
#
#   core          also with Clang, on musl, and on aarch64 under qemu
#   threads       also on musl, and under ThreadSanitizer, where Criterion does not run: plain tests only
#   valgrind      also under Valgrind
#   release-only  measures RSS, sets RLIMIT_AS or runs outside tools: off in sanitizer, coverage and cross builds
#
# The target tests-LABEL builds the tests that have a label.

# .ci/install puts programs there whose packages would start a service.
set(unpacked_tools ${PROJECT_SOURCE_DIR}/build-tools)
list(APPEND CMAKE_PROGRAM_PATH ${unpacked_tools})

if(GENGC_SMALL_CRITERION)
    add_library(criterion STATIC EXCLUDE_FROM_ALL support/criterion/runner.c)
    target_include_directories(criterion PUBLIC support)
    gengc_warnings(criterion)
    add_library(PkgConfig::CRITERION ALIAS criterion)
else()
    gengc_require(CRITERION MODULE criterion APT libcriterion-dev)
    # Never built. It has tools read the stand-in.
    add_library(small_criterion OBJECT EXCLUDE_FROM_ALL support/criterion/runner.c)
    gengc_warnings(small_criterion)
endif()
add_library(gengc_criterion INTERFACE)
target_link_libraries(gengc_criterion INTERFACE PkgConfig::CRITERION)
if(CMAKE_CROSSCOMPILING_EMULATOR)
    list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "\",\"" emulator_words)
    target_sources(gengc_criterion INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/packaging/emulated_exec.c)
    target_compile_definitions(gengc_criterion INTERFACE "EMULATOR=\"${emulator_words}\"")
endif()

foreach(label core threads valgrind release-only fuzz)
    add_custom_target(tests-${label})
endforeach()

function(gengc_script_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "TIMEOUT" "COMMAND;LABELS")
    if("release-only" IN_LIST arg_LABELS AND (GENGC_INSTRUMENTED OR CMAKE_CROSSCOMPILING))
        return()
    endif()
    add_test(NAME ${name} COMMAND ${arg_COMMAND})
    if(arg_TIMEOUT)
        # Long tests start first, so that no core waits for one at the end.
        set_tests_properties(${name} PROPERTIES COST ${arg_TIMEOUT})
    else()
        set(arg_TIMEOUT 120)
    endif()
    if(GENGC_INSTRUMENTED OR CMAKE_CROSSCOMPILING)
        math(EXPR arg_TIMEOUT "${arg_TIMEOUT} * 3")
    endif()
    # A finding in a child of Criterion fails the test only if it kills that child.
    set(environment
        ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=halt_on_error=1:abort_on_error=1:print_stacktrace=1
        TSAN_OPTIONS=halt_on_error=1)
    # With GLib's own allocator, qemu-user may hang in the child of a fork (QEMU's issue 285).
    list(APPEND environment G_SLICE=always-malloc)
    set_tests_properties(${name} PROPERTIES
        LABELS "${arg_LABELS}" TIMEOUT ${arg_TIMEOUT} ENVIRONMENT "${environment}"
        ENVIRONMENT_MODIFICATION "GENGC_OPTIONS=unset:;PATH=path_list_append:${unpacked_tools}")
    list(GET arg_COMMAND 0 program)
    foreach(label IN LISTS arg_LABELS)
        if(TARGET ${program} AND TARGET tests-${label})
            add_dependencies(tests-${label} ${program})
        endif()
    endforeach()
endfunction()

function(compile_as_test target internal)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
    # Tests gain little from -O3, and take much longer to compile with it.
    target_compile_options(${target} PRIVATE -UNDEBUG -O1 -g)
    target_link_libraries(${target} PRIVATE ${ARGN} $<IF:$<BOOL:${internal}>,gengc_internal,gengc> Threads::Threads)
    gengc_warnings(${target})
endfunction()

function(gengc_plain_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "INTERNAL" "TIMEOUT" "SOURCES;LABELS;LIBRARIES;ARGS")
    add_executable(test-${name} ${arg_UNPARSED_ARGUMENTS} ${arg_SOURCES})
    compile_as_test(test-${name} ${arg_INTERNAL} ${arg_LIBRARIES})
    gengc_script_test(${name} COMMAND test-${name} ${arg_ARGS} LABELS ${arg_LABELS} TIMEOUT ${arg_TIMEOUT})
    if(NOT TEST ${name})
        set_target_properties(test-${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
endfunction()

function(gengc_criterion_test name)
    gengc_plain_test(${name} ${ARGN} LIBRARIES gengc_criterion ARGS -j1)
    if(TEST ${name})
        set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "Tested: 0 ")
    endif()
endfunction()

set(GENGC_FUZZ_SECONDS 15 CACHE STRING "How long each fuzzer runs as a test")
function(gengc_fuzzer name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "INTERNAL" "" "SOURCES;LIBRARIES;ARGS")
    if(CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
        add_executable(fuzz-${name} ${arg_UNPARSED_ARGUMENTS} ${arg_SOURCES})
        target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
        # libFuzzer writes what it finds to the first folder it is given, which keeps the seeds clean.
        set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus-${name})
        file(MAKE_DIRECTORY ${corpus})
        math(EXPR timeout "${GENGC_FUZZ_SECONDS} + 120")
        gengc_script_test(fuzz-${name} LABELS fuzz TIMEOUT ${timeout}
            COMMAND fuzz-${name} -seed=1 -max_total_time=${GENGC_FUZZ_SECONDS} ${corpus} ${arg_ARGS})
    else()
        add_library(fuzz-${name} OBJECT ${arg_UNPARSED_ARGUMENTS} ${arg_SOURCES})
    endif()
    compile_as_test(fuzz-${name} ${arg_INTERNAL} ${arg_LIBRARIES})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(TRANSFORM suites REPLACE "/CMakeLists.txt$" "")
if(NOT TARGET gengc-kv)
    list(REMOVE_ITEM suites server)
endif()
foreach(suite IN LISTS suites)
    add_subdirectory(${suite})
endforeach()
