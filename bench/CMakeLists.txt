add_subdirectory(server)

# The target gengc-bench builds every program that ./run uses.
add_custom_target(gengc-bench)

add_library(bench_harness STATIC harness/main.c harness/meter.c harness/process.c)
target_include_directories(bench_harness PUBLIC harness)
target_compile_definitions(bench_harness PUBLIC _GNU_SOURCE)
# With builtins the compiler drops writes that precede a free, and picks its own memset for some peers.
target_compile_options(bench_harness PUBLIC -g -fno-builtin)
gengc_warnings(bench_harness)

set(peers gengc)
set(gengc_library gengc::gengc)
# The other peers replace malloc or scan the stack, which sanitizers do not allow.
if(NOT GENGC_INSTRUMENTED)
    list(APPEND peers jemalloc mimalloc boehm)
    gengc_require(jemalloc_library LIBRARY jemalloc APT libjemalloc-dev)
    gengc_require(mimalloc_library LIBRARY mimalloc APT libmimalloc-dev)
    gengc_require(boehm_library LIBRARY gc APT libgc-dev)
endif()

# ./run builds version 0.1.0 in this folder, when that is among the peers asked for.
if(GENGC_FIRST_RELEASE)
    list(APPEND peers 0.1.0)
    set(0.1.0_library first_release)
    add_library(first_release INTERFACE)
    target_compile_definitions(first_release INTERFACE PEER_GENGC)
    target_include_directories(first_release INTERFACE ${GENGC_FIRST_RELEASE}/include)
    target_link_libraries(first_release INTERFACE ${GENGC_FIRST_RELEASE}/build/src/libgengc.so)
endif()

# Builds bench-NAME-PEER. It gets the harness's main unless its sources have one.
function(bench_program name peer)
    set(target bench-${name}-${peer})
    string(MAKE_C_IDENTIFIER PEER_${peer} definition)
    string(TOUPPER ${definition} definition)
    add_executable(${target} ${ARGN})
    target_compile_definitions(${target} PRIVATE ${definition})
    target_link_libraries(${target} PRIVATE bench_harness ${${peer}_library})
    gengc_warnings(${target})
    add_dependencies(gengc-bench ${target})
endfunction()

foreach(workload trees requests lru queue cycles growth fragment rewire buffers builder)
    foreach(peer IN LISTS peers)
        bench_program(${workload} ${peer} workloads/${workload}.c)
    endforeach()
endforeach()

add_library(bench_shape OBJECT shapes/shape.c)
target_compile_definitions(bench_shape PRIVATE PEER_GENGC)
target_link_libraries(bench_shape PRIVATE bench_harness gengc::gengc)
gengc_warnings(bench_shape)
foreach(shape list parent scope giant weak_set weak_refs weak_map ephemerons finalizers stacks segments records rows)
    bench_program(${shape} gengc shapes/${shape}.c $<TARGET_OBJECTS:bench_shape>)
endforeach()

foreach(probe calls chain spike)
    bench_program(${probe} gengc probes/${probe}.c)
endforeach()
bench_program(pair gengc probes/pair.c workloads/requests.c)
target_link_libraries(bench-pair-gengc PRIVATE Threads::Threads)
