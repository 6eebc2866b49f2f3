gengc_require(CLANG_QUERY_PROGRAM PROGRAM clang-query APT clang-tools)

foreach(script includes owners statics)
    gengc_script_test(structure-${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} LABELS release-only)
endforeach()
