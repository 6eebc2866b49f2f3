gengc_require(REDIS_CLI PROGRAM redis-cli APT redis-tools)
gengc_require(REDIS_SERVER PROGRAM redis-server APT redis-server)
gengc_require(PROMTOOL PROGRAM promtool APT prometheus)
gengc_require(GO PROGRAM go APT golang-go)

# Debian's own Python, because it has to find python3-redis.
function(server_test name)
    gengc_script_test(server-${name} ${ARGN} COMMAND ${CMAKE_COMMAND} -E env
        PYTHONPATH=${PROJECT_SOURCE_DIR}/bench/server/tools:${CMAKE_CURRENT_SOURCE_DIR}
        KV_BUILD=${PROJECT_BINARY_DIR} /usr/bin/python3 -B -m unittest test_${name})
endfunction()

foreach(name replies protocol connections inspection limit soak threads clients collector)
    server_test(${name} TIMEOUT 300)
endforeach()
foreach(name memory commands production)
    server_test(${name} LABELS release-only)
endforeach()

gengc_plain_test(server-allocation allocation.c LIBRARIES kv_session)
target_compile_definitions(test-server-allocation PRIVATE GENGC_NO_INLINE)
target_link_options(test-server-allocation PRIVATE
    LINKER:--wrap=gc_malloc,--wrap=gc_calloc,--wrap=gc_realloc,--wrap=gc_new_labelled
    LINKER:--wrap=gc_make_typed,--wrap=gc_make_sized,--wrap=gc_array_labelled)

gengc_fuzzer(request fuzz_request.c INTERNAL LIBRARIES kv_session
    ARGS -dict=${CMAKE_CURRENT_SOURCE_DIR}/request.dict ${CMAKE_CURRENT_SOURCE_DIR}/seeds)
# The internal library saves the fuzzers a second build of the collector, but it has these names too.
foreach(name table_clear table_find table_insert table_remove)
    target_compile_definitions(fuzz-request PRIVATE ${name}=kv_${name})
endforeach()
