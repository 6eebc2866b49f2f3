# The library as it ships, in the process around it. cases.c says how to run one case.

# On musl, the cases that are in C.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    set(sources main.c cases.c ../support/process.c descriptors.c libc.c mappings.c thread_exit.c)
    gengc_plain_test(process-shared ${sources} LABELS core)
    add_executable(test-process-static ${sources})
    target_include_directories(test-process-static PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_compile_definitions(test-process-static PRIVATE _GNU_SOURCE)
    target_link_libraries(test-process-static PRIVATE gengc_static -static)
    gengc_script_test(process-static COMMAND test-process-static LABELS core)
    # In musl 1.2.3 the main thread of a forked child cannot be joined, so this one does not fork.
    gengc_plain_test(process-last-thread main.c cases.c ../support/process.c last_thread.c LABELS core
        ARGS --here last_thread_first_uses_the_heap_after_main_has_ended "two heaps")
endif()

# These programs choose their own sanitizer or way of linking, so all are release-only.
if(GENGC_INSTRUMENTED OR CMAKE_CROSSCOMPILING)
    return()
endif()
gengc_require(SYSTEMD_ANALYZE PROGRAM systemd-analyze APT systemd)
set(manual ${PROJECT_SOURCE_DIR}/docs/limits.md)

# The manual names system calls, and a filter needs their numbers.
execute_process(COMMAND ${CMAKE_C_COMPILER} -dM -E -include sys/syscall.h -x c /dev/null
    OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "define SYS_[a-z0-9_]+" calls "${macros}")
list(TRANSFORM calls REPLACE "define SYS_(.+)" "{\"\\1\", SYS_\\1},\n")
string(JOIN "" calls ${calls})
file(CONFIGURE OUTPUT system_call_numbers.inc CONTENT "${calls}")

# Unlike compile_as_test, it leaves the choice of the library to the caller.
function(compile_as_host target)
    target_include_directories(${target} PRIVATE
        ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_BINARY_DIR})
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE MANUAL="${manual}")
    target_compile_options(${target} PRIVATE -O1 -g)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_link_libraries(${target} PRIVATE ${ARGN} Threads::Threads)
    gengc_warnings(${target})
endfunction()

# process_test(NAME SOURCE... [LIBRARIES library...] [FLAGS flag...] [LABELS label...])
function(process_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES;FLAGS;LABELS")
    add_executable(test-process-${name} ${arg_UNPARSED_ARGUMENTS})
    compile_as_host(test-process-${name} ${arg_LIBRARIES})
    target_link_options(test-process-${name} PRIVATE ${arg_FLAGS})
    gengc_script_test(process-${name} COMMAND test-process-${name} LABELS release-only ${arg_LABELS} TIMEOUT 300)
endfunction()

# These cases run in each way that the library can be linked.
set(runner cases.c ../support/process.c)
set(cases ${runner} errands.c c_frames.c cancellation.c descriptors.c last_thread.c libc.c mappings.c
    system_calls.c thread_exit.c thread_local.cpp unwinding.cpp)
set_source_files_properties(c_frames.c PROPERTIES COMPILE_OPTIONS -fexceptions)
add_library(process_cases OBJECT main.c ${cases})
compile_as_host(process_cases)

process_test(shared LIBRARIES process_cases gengc)

# The linker keeps the first copy of a section that several objects have. These two put the library before the host's code.
process_test(archive LIBRARIES process_cases gengc_static FLAGS -ugc_init $<TARGET_FILE:gengc_static>)
add_library(process_plugin MODULE ${cases})
compile_as_host(process_plugin gengc_plugin)
target_link_options(process_plugin PRIVATE -ugc_init $<TARGET_FILE:gengc_plugin>)
process_test(plugin plugin_host.c LIBRARIES ${CMAKE_DL_LIBS})
target_compile_definitions(test-process-plugin PRIVATE PLUGIN="$<TARGET_FILE:process_plugin>")
add_dependencies(test-process-plugin process_plugin)

if(NOT GENGC_SHARED_JEMALLOC)
    process_test(static LIBRARIES process_cases gengc_static FLAGS -static)
    process_test(static-pie LIBRARIES process_cases gengc_static FLAGS -static-pie LABELS core)
endif()

# These need the dynamic loader.
add_library(process_constructor MODULE constructor.c)
compile_as_host(process_constructor)
process_test(dynamic main.c ${runner} blocking.c privileges.c LIBRARIES gengc ${CMAKE_DL_LIBS})
set_target_properties(test-process-dynamic PROPERTIES ENABLE_EXPORTS ON)
target_compile_definitions(test-process-dynamic PRIVATE MODULE="$<TARGET_FILE:process_constructor>")
add_dependencies(test-process-dynamic process_constructor)

process_test(asan main.c ${runner} fake_stacks.c LIBRARIES gengc FLAGS -fsanitize=address LABELS core)
target_compile_options(test-process-asan PRIVATE -fsanitize=address)
process_test(tsan main.c ${runner} races.c LIBRARIES gengc FLAGS -fsanitize=thread)
target_compile_options(test-process-tsan PRIVATE -fsanitize=thread)

gengc_script_test(process-groups LABELS release-only
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/groups $<TARGET_FILE:gengc_static> $<TARGET_FILE:gengc_plugin>)
gengc_script_test(process-system-service LABELS release-only
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/system-service ${manual})
