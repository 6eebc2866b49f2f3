# Install rules, and the pkg-config and CMake package files.

include(CMakePackageConfigHelpers)
# A copy of the library's sources alone has no manual to install.
if(EXISTS ${PROJECT_SOURCE_DIR}/docs)
    include(${CMAKE_CURRENT_LIST_DIR}/manual.cmake)
endif()
write_basic_package_version_file(gengc-config-version.cmake COMPATIBILITY SameMajorVersion)

list(TRANSFORM jemalloc_needs PREPEND -l OUTPUT_VARIABLE pc_private)
list(JOIN pc_private " " pc_private)
set(pc_requires "")
if(GENGC_SHARED_JEMALLOC)
    set(pc_requires jemalloc)
endif()

# The shared library's files all have its soname's number in their paths, so that two versions can be installed at once.
set(runtime_name libgengc${soversion})

# gdb loads the script for a library from the library's whole path below share/gdb/auto-load. That path is known only
# when installing.
function(install_gdb_script libdir)
    install(FILES packaging/gdb/gengc-gdb.py packaging/gdb/gengc_heap.py
            DESTINATION ${CMAKE_INSTALL_DATADIR}/${runtime_name} ${ARGN})
    string(CONFIGURE [[
        cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE prefix)
        string(REGEX REPLACE "/_CPack_Packages/.*/usr$" "" outside_package "${prefix}")
        cmake_path(APPEND prefix "@CMAKE_INSTALL_DATADIR@" OUTPUT_VARIABLE datadir)
        if(NOT outside_package STREQUAL prefix)
            set(prefix /usr)
        endif()
        cmake_path(APPEND prefix "@libdir@" OUTPUT_VARIABLE libdir)
        set(folder "${datadir}/gdb/auto-load${libdir}")
        file(RELATIVE_PATH script "${folder}" "${datadir}/@runtime_name@/gengc-gdb.py")
        file(MAKE_DIRECTORY "$ENV{DESTDIR}${folder}")
        file(CREATE_LINK "${script}" "$ENV{DESTDIR}${folder}/$<TARGET_FILE_NAME:gengc>-gdb.py" SYMBOLIC)
        list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${folder}/$<TARGET_FILE_NAME:gengc>-gdb.py")
    ]] code @ONLY)
    install(CODE "${code}" ${ARGN})
endfunction()

# The script's name for a program that links the static library.
file(CREATE_LINK ../${runtime_name}/gengc-gdb.py ${CMAKE_CURRENT_BINARY_DIR}/gengc-gdb.py SYMBOLIC)

# install_gengc(LIBDIR DOCDIR RUNTIME_COMPONENT DEVELOPMENT_COMPONENT [EXCLUDE_FROM_ALL])
function(install_gengc libdir docdir runtime_component development_component)
    set(runtime COMPONENT ${runtime_component} ${ARGN})
    set(development COMPONENT ${development_component} ${ARGN})
    install(TARGETS gengc gengc_static gengc_plugin EXPORT ${development_component}
            LIBRARY DESTINATION ${libdir} NAMELINK_COMPONENT ${development_component} ${runtime}
            ARCHIVE DESTINATION ${libdir} ${development})
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/gengc TYPE INCLUDE ${development})
    install_gdb_script(${libdir} ${runtime})

    install(EXPORT ${development_component} NAMESPACE gengc:: FILE gengc-targets.cmake DESTINATION ${libdir}/cmake/gengc
            ${development})
    install(FILES packaging/gengc-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/gengc-config-version.cmake
            DESTINATION ${libdir}/cmake/gengc ${development})

    # Paths in gengc.pc start from the file's own folder, so it holds for any `cmake --install --prefix`.
    cmake_path(ABSOLUTE_PATH libdir BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE full_libdir)
    file(RELATIVE_PATH pc_includedir ${full_libdir}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
    foreach(module gengc gengc-plugin)
        configure_file(packaging/${module}.pc.in ${development_component}/${module}.pc @ONLY)
        install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${development_component}/${module}.pc DESTINATION ${libdir}/pkgconfig
                ${development})
    endforeach()

    install(FILES packaging/alerts.yml ${CMAKE_CURRENT_BINARY_DIR}/gengc-gdb.py DESTINATION ${CMAKE_INSTALL_DATADIR}/gengc
            ${development})
    install(PROGRAMS packaging/gengc-check TYPE BIN ${development})
    if(jemalloc_object)
        install(FILES packaging/jemalloc-notice.txt DESTINATION ${docdir} ${development})
    endif()
    if(TARGET gengc_man)
        install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md DESTINATION ${docdir} ${development})
        install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${docdir} ${development})
        install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man/ TYPE MAN ${development})
    endif()
endfunction()

install_gengc(${CMAKE_INSTALL_LIBDIR} ${CMAKE_INSTALL_DOCDIR} Unspecified Unspecified)
if(PROJECT_IS_TOP_LEVEL)
    include(${CMAKE_CURRENT_LIST_DIR}/debian/packages.cmake)
endif()
