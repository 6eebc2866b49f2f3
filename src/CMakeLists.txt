# sources ─► gengc_objects ─► gengc.o (with jemalloc; only gc_* is global) ─► libgengc.so, libgengc.a
#        └─► gengc_internal (for white-box tests)

file(GLOB sources CONFIGURE_DEPENDS */*.c)

# The partial links below use GNU binutils, where CMake would pick LLVM's for Clang.
foreach(tool ld objcopy)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-prog-name=${tool}
        OUTPUT_VARIABLE gnu_${tool} OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()

gengc_require(GENGC_VALGRIND_INCLUDE_DIR HEADER valgrind/memcheck.h APT valgrind)
include(packaging/jemalloc.cmake)
# Several targets use the object. One owns its rule, so that parallel builds do not race to write it.
add_custom_target(gengc_jemalloc DEPENDS ${jemalloc_object})

function(compile_as_library target visibility)
    target_include_directories(${target} ${visibility} ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
    target_include_directories(${target} SYSTEM PRIVATE ${GENGC_JEMALLOC_INCLUDE_DIR} ${GENGC_VALGRIND_INCLUDE_DIR})
    target_compile_definitions(${target} ${visibility} _GNU_SOURCE PRIVATE ${jemalloc_renames})
    # -fexceptions: a C++ exception may leave a finalizer, and the cleanups that it passes must run.
    target_compile_options(${target} PRIVATE -g -fexceptions -fno-semantic-interposition -pthread)
    set_target_properties(${target} PROPERTIES
        C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF)
    add_dependencies(${target} gengc_jemalloc)
    gengc_warnings(${target})
endfunction()

add_library(gengc_objects OBJECT ${sources})
compile_as_library(gengc_objects PRIVATE)
# A host that names no build type still gets a fast collector.
target_compile_options(gengc_objects PRIVATE "$<$<CONFIG:>:-O2;-DNDEBUG>")

# Either way gengc.o is machine code, so that any compiler and linker can use the static library.
if(GENGC_LTO AND CMAKE_C_COMPILER_ID STREQUAL "GNU" AND NOT GENGC_INSTRUMENTED)
    target_compile_options(gengc_objects PRIVATE -flto)
    set(partial_link ${CMAKE_C_COMPILER} -r -nostdlib -flto -flto-partition=one -flinker-output=nolto-rel -fPIC)
else()
    target_compile_options(gengc_objects PRIVATE -fno-lto)
    set(partial_link ${gnu_ld} -r --force-group-allocation)
endif()

set(library_object ${CMAKE_CURRENT_BINARY_DIR}/gengc.o)
add_custom_command(OUTPUT ${library_object}
    COMMAND ${partial_link} $<TARGET_OBJECTS:gengc_objects> ${jemalloc_object} -o ${library_object}
    COMMAND ${gnu_objcopy} --localize-hidden --wildcard --keep-global-symbol=gc_* ${library_object}
    DEPENDS gengc_objects $<TARGET_OBJECTS:gengc_objects> ${jemalloc_object}
    COMMENT "Linking the library into one object"
    COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(gengc_object DEPENDS ${library_object})

add_library(gengc SHARED ${library_object})
add_library(gengc_static STATIC ${library_object})
foreach(library gengc gengc_static)
    add_library(gengc::${library} ALIAS ${library})
    add_dependencies(${library} gengc_object)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME gengc LINKER_LANGUAGE C)
    target_include_directories(${library} INTERFACE
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    target_link_libraries(${library} PUBLIC ${jemalloc_shared} PRIVATE ${jemalloc_needs} Threads::Threads)
endforeach()

set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/packaging/gengc.map)
set_target_properties(gengc PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${version_script})
# nodelete: thread-exit destructors and fork handlers point into the library, so dlclose must not unmap it.
target_link_options(gengc PRIVATE LINKER:--version-script=${version_script} LINKER:-z,nodelete)

add_library(gengc_internal STATIC EXCLUDE_FROM_ALL ${sources} ${jemalloc_object})
compile_as_library(gengc_internal PUBLIC)
target_compile_definitions(gengc_internal PUBLIC GENGC_TESTING)
target_compile_options(gengc_internal PUBLIC -UNDEBUG)
target_link_libraries(gengc_internal PUBLIC ${jemalloc_shared} ${jemalloc_needs} Threads::Threads)

if(GENGC_INSTALL)
    include(packaging/install.cmake)
endif()
