gengc_require(CLANG_QUERY_PROGRAM PROGRAM clang-query APT clang-tools)
gengc_require(PYTHON PROGRAM python3 APT python3)

gengc_script_test(check LABELS release-only
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR} ${PYTHON} -B -m unittest test_check)

# Never built. It gives the inputs a place in compile_commands.json.
if(NOT CMAKE_CROSSCOMPILING)
    add_library(check-inputs OBJECT EXCLUDE_FROM_ALL inputs/typed.c inputs/untyped.c inputs/classes.cpp)
    target_link_libraries(check-inputs PRIVATE gengc)
endif()

if(TARGET gengc-kv)
    file(GLOB_RECURSE server_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/server/*.c)
    list(FILTER server_sources EXCLUDE REGEX /boehm/)
    gengc_script_test(check-server LABELS release-only
        COMMAND ${PROJECT_SOURCE_DIR}/src/packaging/gengc-check ${server_sources}
            -- -D_GNU_SOURCE -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/bench/server)
endif()
