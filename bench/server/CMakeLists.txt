# The example server, on gengc and, from the same sources, on Boehm's collector.

gengc_require(LIBUV MODULE libuv APT libuv1-dev)
gengc_require(BOEHM_GC MODULE bdw-gc APT libgc-dev)

file(GLOB session_sources CONFIGURE_DEPENDS protocol/*.c store/*.c commands/*.c session.c)

# All but the sockets, as sources, so that each user compiles them for its own collector.
add_library(kv_session INTERFACE)
target_sources(kv_session INTERFACE ${session_sources})
target_include_directories(kv_session INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(kv_session INTERFACE _GNU_SOURCE)
target_link_libraries(kv_session INTERFACE PkgConfig::LIBUV Threads::Threads)

add_executable(gengc-kv main.c loop.c connection.c)
target_link_libraries(gengc-kv PRIVATE kv_session gengc::gengc)
gengc_warnings(gengc-kv)

# Sanitizers cannot follow a collector that scans all memory.
if(NOT GENGC_INSTRUMENTED)
    add_executable(boehm-kv main.c loop.c connection.c boehm/shim.c)
    target_include_directories(boehm-kv PRIVATE ${PROJECT_SOURCE_DIR}/include)
    target_compile_options(boehm-kv PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/boehm/shim.h)
    target_link_libraries(boehm-kv PRIVATE kv_session PkgConfig::BOEHM_GC)
    gengc_warnings(boehm-kv)
endif()
