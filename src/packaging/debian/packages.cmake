# The Debian packages. They have rules of their own, which no other install runs, so that they use the multiarch paths
# whatever prefix the build was made for.

set(GENGC_PACKAGER "The gengc project <gengc@example.org>" CACHE STRING "The maintainer of the Debian packages")
cmake_path(APPEND multiarch_libdir lib ${CMAKE_LIBRARY_ARCHITECTURE})
install_gengc(${multiarch_libdir} share/doc/gengc runtime development EXCLUDE_FROM_ALL)

string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/changelog
    "gengc (${PROJECT_VERSION}) unstable; urgency=medium\n\n"
    "  * See /usr/share/doc/gengc/CHANGELOG.md, in libgengc-dev.\n\n"
    " -- ${GENGC_PACKAGER}  ${now}\n")
execute_process(COMMAND gzip -9nf ${CMAKE_CURRENT_BINARY_DIR}/changelog COMMAND_ERROR_IS_FATAL ANY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/changelog.gz DESTINATION share/doc/${runtime_name}
        COMPONENT runtime EXCLUDE_FROM_ALL)
if(jemalloc_object)
    install(FILES packaging/jemalloc-notice.txt DESTINATION share/doc/${runtime_name} COMPONENT runtime EXCLUDE_FROM_ALL)
endif()
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/changelog.gz DESTINATION share/doc/libgengc-dev
        COMPONENT development EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL runtime development)
set(CPACK_PACKAGE_CONTACT ${GENGC_PACKAGER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "generational garbage collector for long-running servers")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SOURCE gengc)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME ${runtime_name})
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "The shared library, and its script for gdb.")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/triggers)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME libgengc-dev)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION
    "Headers, static libraries, files for pkg-config and CMake, gengc-check,\nalerting rules for Prometheus, and the manual.")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS "${runtime_name} (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SUGGESTS "clang-tools, python3")
# These older packages have some of its files.
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_REPLACES "gengc, libgengc0")
include(CPack)
