# Makes the man pages in man/, from the header and the manual.

set(man_sources ${PROJECT_SOURCE_DIR}/include/gengc/gc.h)
foreach(page reference options debugging production cpp)
    list(APPEND man_sources ${PROJECT_SOURCE_DIR}/docs/${page}.md)
endforeach()
set(man_script ${CMAKE_CURRENT_LIST_DIR}/man.awk)

add_custom_command(OUTPUT man/man7/gengc.7.gz
    COMMAND ${CMAKE_COMMAND} -E rm -rf man
    COMMAND ${CMAKE_COMMAND} -E make_directory man/man3 man/man7
    COMMAND awk -v out=man -v version=${PROJECT_VERSION} -f ${man_script} ${man_sources}
    # BusyBox's gzip has no -r.
    COMMAND find man -type f -exec gzip -9n {} +
    DEPENDS ${man_script} ${man_sources}
    COMMENT "Making the man pages"
    VERBATIM)
add_custom_target(gengc_man ALL DEPENDS man/man7/gengc.7.gz)
