# The script runs what it compiles, so it needs a native build.
if(CMAKE_CROSSCOMPILING)
    return()
endif()

set(examples ${CMAKE_CURRENT_SOURCE_DIR}/examples.py --library $<TARGET_FILE:gengc>
    "--compiler=${CMAKE_C_COMPILER} -O1 ${CMAKE_C_FLAGS}")

gengc_script_test(docs COMMAND ${examples})
gengc_script_test(docs-threads COMMAND ${examples} --only pthread_create LABELS threads)
add_dependencies(tests-threads gengc)
gengc_script_test(docs-links COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/links.py LABELS release-only)
