# sources ─► gengc_objects ─► gengc.o (with any jemalloc; only gc_* is global) ─► libgengc.so, libgengc.a
#        ├─► gengc_plugin_objects ─► gengc_plugin.o (without jemalloc; gc_* is hidden) ─► libgengc-plugin.a
#        └─► gengc_internal (for white-box tests)

file(GLOB sources CONFIGURE_DEPENDS */*.c)

# Each folder is compiled as one unit, since most of the time for a single file goes to its headers.
if(NOT DEFINED CMAKE_UNITY_BUILD)
    set(CMAKE_UNITY_BUILD ON)
endif()
foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()

# The partial links below use GNU binutils, where CMake would pick LLVM's for Clang.
foreach(tool ld objcopy)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-prog-name=${tool}
        OUTPUT_VARIABLE gnu_${tool} OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()

include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ stdio.h GENGC_HAS_GLIBC)
set(unwind_index "")
if(NOT GENGC_HAS_GLIBC)
    # The heap profile needs it in each file that it is to see through, and musl-gcc does not pass it by itself.
    set(unwind_index -Wl,--eh-frame-hdr)
endif()

include(packaging/jemalloc.cmake)
# Several targets use the object. One owns its rule, so that parallel builds do not race to write it.
add_custom_target(gengc_jemalloc DEPENDS ${jemalloc_object})

function(compile_as_library target visibility)
    target_include_directories(${target} ${visibility} ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
    target_include_directories(${target} SYSTEM PRIVATE ${jemalloc_headers})
    target_compile_definitions(${target} ${visibility} _GNU_SOURCE)
    # -fexceptions: a C++ exception may leave a finalizer, and the cleanups that it passes must run.
    target_compile_options(${target} PRIVATE -g -fexceptions -fno-semantic-interposition -pthread)
    set_target_properties(${target} PROPERTIES
        C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF
        UNITY_BUILD_MODE GROUP EXPORT_COMPILE_COMMANDS OFF)
    add_dependencies(${target} gengc_jemalloc)
    gengc_warnings(${target})
endfunction()

# Makes NAME.o of the sources and `extra_objects`, and the target NAME_object. It is machine code with or without LTO, so
# that any compiler and linker can use a static library of it.
#
# No COMDAT group may be left in an object whose symbols turn local. The host's linker would keep that copy of the group
# and discard the others, whose users (libc's and the host's unwind tables, for one) could then not see its symbol.
#
# base/thread.c says why a build for musl defines _dl_find_object.
function(link_into_one_object name definitions extra_objects)
    set(objects ${name}_objects)
    add_library(${objects} OBJECT ${sources})
    compile_as_library(${objects} PRIVATE)
    target_compile_definitions(${objects} PRIVATE ${definitions})
    # A host that names no build type still gets a fast collector.
    target_compile_options(${objects} PRIVATE "$<$<CONFIG:>:-O2;-DNDEBUG>")
    if(GENGC_LTO AND CMAKE_C_COMPILER_ID STREQUAL "GNU" AND NOT GENGC_INSTRUMENTED)
        target_compile_options(${objects} PRIVATE -flto)
        set(partial_link ${CMAKE_C_COMPILER} -r -nostdlib -flto -flto-partition=one -flinker-output=nolto-rel -fPIC
            -Wl,--force-group-allocation)
    else()
        target_compile_options(${objects} PRIVATE -fno-lto)
        set(partial_link ${gnu_ld} -r --force-group-allocation)
    endif()
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
    add_custom_command(OUTPUT ${output}
        COMMAND ${partial_link} $<TARGET_OBJECTS:${objects}> ${extra_objects} -o ${output}
        COMMAND ${gnu_objcopy} --wildcard --keep-global-symbol=gc_* --keep-global-symbol=_dl_find_object ${output}
        DEPENDS ${objects} $<TARGET_OBJECTS:${objects}> ${extra_objects}
        COMMENT "Linking ${name} into one object"
        COMMAND_EXPAND_LISTS VERBATIM)
    add_custom_target(${name}_object DEPENDS ${output})
endfunction()

# add_public_library(TARGET TYPE OBJECT_NAME FILE_NAME)
function(add_public_library library type object file)
    add_library(${library} ${type} ${CMAKE_CURRENT_BINARY_DIR}/${object}.o)
    add_dependencies(${library} ${object}_object)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME ${file} LINKER_LANGUAGE C)
    target_include_directories(${library} INTERFACE
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    target_link_libraries(${library} PUBLIC ${unwind_index} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

link_into_one_object(gengc "${jemalloc_definitions}" "${jemalloc_object}")
add_public_library(gengc SHARED gengc gengc)
add_public_library(gengc_static STATIC gengc gengc)
foreach(library gengc gengc_static)
    add_library(gengc::${library} ALIAS ${library})
    target_link_libraries(${library} PUBLIC ${jemalloc_shared} PRIVATE ${jemalloc_needs})
endforeach()

link_into_one_object(gengc_plugin GENGC_PLUGIN "")
add_public_library(gengc_plugin STATIC gengc_plugin gengc-plugin)
add_library(gengc::plugin ALIAS gengc_plugin)
set_target_properties(gengc_plugin PROPERTIES EXPORT_NAME plugin)
target_compile_definitions(gengc_plugin INTERFACE GENGC_PLUGIN)
# It takes as long to build as the library, so a host that installs nothing gets it only by linking it.
if(NOT GENGC_INSTALL)
    set_target_properties(gengc_plugin gengc_plugin_objects PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/packaging/gengc.map)
# It rises whenever a program has to be rebuilt, as after any change to the structs of gengc/inline.h.
set(soversion 1)
set_target_properties(gengc PROPERTIES
    VERSION ${soversion}.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH} SOVERSION ${soversion} LINK_DEPENDS ${version_script})
# nodelete: thread-exit destructors and fork handlers point into the library, so dlclose must not unmap it.
target_link_options(gengc PRIVATE LINKER:--version-script=${version_script} LINKER:-z,nodelete)

add_library(gengc_internal STATIC EXCLUDE_FROM_ALL ${sources} ${jemalloc_object})
compile_as_library(gengc_internal PUBLIC)
target_compile_definitions(gengc_internal PUBLIC GENGC_TESTING PRIVATE ${jemalloc_definitions})
target_compile_options(gengc_internal PUBLIC -UNDEBUG PRIVATE -O1)
target_link_libraries(gengc_internal PUBLIC ${jemalloc_shared} ${jemalloc_needs} Threads::Threads ${CMAKE_DL_LIBS}
    ${unwind_index})
# A test may use no other part of the file that has _dl_find_object.
target_link_options(gengc_internal INTERFACE LINKER:-u,call_stack_read)

# Never built. It has tools read each source alone, with its assertions, which also shows a missing include.
add_library(gengc_each_source OBJECT EXCLUDE_FROM_ALL ${sources})
compile_as_library(gengc_each_source PRIVATE)
target_compile_definitions(gengc_each_source PRIVATE GENGC_TESTING ${jemalloc_definitions})
target_compile_options(gengc_each_source PRIVATE -UNDEBUG)
set_target_properties(gengc_each_source PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS "${CMAKE_EXPORT_COMPILE_COMMANDS}")

if(GENGC_INSTALL)
    include(packaging/install.cmake)
endif()
