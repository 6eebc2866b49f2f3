# Programs that are built against a released header, and run on this library. 0.1.0/ has the header of commit e22716c.
function(use_first_header target)
    target_include_directories(${target} BEFORE PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/0.1.0)
endfunction()

gengc_plain_test(released-calls every_call.c LABELS core)
use_first_header(test-released-calls)

if(NOT TARGET gengc-bench OR GENGC_INSTRUMENTED OR CMAKE_CROSSCOMPILING)
    return()
endif()
set(workloads requests lru cycles builder copies)
foreach(workload IN LISTS workloads)
    add_executable(released-${workload} ${PROJECT_SOURCE_DIR}/bench/workloads/${workload}.c)
    target_compile_definitions(released-${workload} PRIVATE PEER_GENGC)
    target_link_libraries(released-${workload} PRIVATE bench_harness gengc::gengc)
    use_first_header(released-${workload})
endforeach()
gengc_script_test(released-programs LABELS release-only
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/programs ${PROJECT_BINARY_DIR} ${workloads})
