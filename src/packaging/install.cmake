# Install rules, the pkg-config and CMake package files, and the Debian package.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gengc)

install(TARGETS gengc gengc_static gengc_plugin EXPORT gengc-targets)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/gengc TYPE INCLUDE)
install(FILES packaging/jemalloc-notice.txt TYPE DOC)

install(EXPORT gengc-targets NAMESPACE gengc:: DESTINATION ${package_dir})
write_basic_package_version_file(gengc-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES packaging/gengc-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/gengc-config-version.cmake
        DESTINATION ${package_dir})

# Paths in gengc.pc start from the file's own folder, so it holds for any `cmake --install --prefix`.
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM jemalloc_needs PREPEND -l OUTPUT_VARIABLE pc_private)
list(JOIN pc_private " " pc_private)
set(pc_requires "")
if(GENGC_SHARED_JEMALLOC)
    set(pc_requires jemalloc)
endif()
configure_file(packaging/gengc.pc.in gengc.pc @ONLY)
configure_file(packaging/gengc-plugin.pc.in gengc-plugin.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gengc.pc ${CMAKE_CURRENT_BINARY_DIR}/gengc-plugin.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR DEB)
    set(CPACK_PACKAGE_CONTACT "The gengc project")
    set(CPACK_PACKAGE_DESCRIPTION "The shared and static libraries, the header, and pkg-config and CMake files.")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
    include(CPack)
endif()
