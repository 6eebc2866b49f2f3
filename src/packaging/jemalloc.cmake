# How the library reaches jemalloc. Sets these, each to nothing where it does not apply:
#   jemalloc_definitions  for our sources; they also point our calls at the private copy
#   jemalloc_headers      the folder of jemalloc/jemalloc.h
#   jemalloc_object       the private copy, as an object file to link in
#   jemalloc_needs        the libraries which that object calls
#   jemalloc_shared       with GENGC_SHARED_JEMALLOC, the library, which the host must link directly so that it comes
#                         before libc
#
# Linking jemalloc the usual way would replace the host's malloc. So the private copy keeps only the entry
# points below, under names of our own. All else in it (malloc, free, malloc_conf) turns local before it meets
# our code, whose calls of malloc and free therefore stay the host's.

foreach(result definitions headers object needs shared)
    set(jemalloc_${result} "")
endforeach()
if(NOT GENGC_JEMALLOC)
    if(GENGC_SHARED_JEMALLOC)
        message(FATAL_ERROR "GENGC_SHARED_JEMALLOC is on, but GENGC_JEMALLOC is off. Change one of them.")
    endif()
    return()
endif()

set(without "Or take memory straight from the kernel:\n  -DGENGC_JEMALLOC=OFF")
# A wrapper such as musl-gcc would otherwise be given the system's jemalloc, which is for glibc.
if(NOT GENGC_HAS_GLIBC AND NOT GENGC_SHARED_JEMALLOC AND NOT GENGC_JEMALLOC_ARCHIVE)
    message(FATAL_ERROR "The C library is not glibc, so gengc needs a jemalloc that was built for it. Name its archive:\n"
        "  -DGENGC_JEMALLOC_ARCHIVE=PATH/libjemalloc_pic.a\n${without}")
endif()

if(GENGC_SHARED_JEMALLOC)
    gengc_require(GENGC_JEMALLOC_LIBRARY LIBRARY libjemalloc.so APT libjemalloc-dev OTHERWISE "${without}")
else()
    gengc_require(GENGC_JEMALLOC_ARCHIVE LIBRARY libjemalloc_pic.a APT libjemalloc-dev OTHERWISE
        "Or use the shared jemalloc, as the malloc of the whole process:\n  -DGENGC_SHARED_JEMALLOC=ON\n${without}")
endif()
gengc_require(GENGC_JEMALLOC_INCLUDE_DIR HEADER jemalloc/jemalloc.h APT libjemalloc-dev OTHERWISE "${without}")
set(jemalloc_headers ${GENGC_JEMALLOC_INCLUDE_DIR})
set(jemalloc_definitions GENGC_JEMALLOC)
if(GENGC_SHARED_JEMALLOC)
    set(jemalloc_shared ${GENGC_JEMALLOC_LIBRARY})
    return()
endif()

set(jemalloc_object ${CMAKE_CURRENT_BINARY_DIR}/private_jemalloc.o)
set(jemalloc_needs m)

# The copy takes its options from memory/system.c, and none from the host's environment or /etc/malloc.conf.
list(APPEND jemalloc_definitions GENGC_PRIVATE_JEMALLOC)
set(objcopy_arguments
    --redefine-sym malloc_conf=gengc_jemalloc_conf --keep-global-symbol gengc_jemalloc_conf
    --redefine-sym je_opt_cache_oblivious=gengc_jemalloc_pads --weaken-symbol gengc_jemalloc_pads
    --keep-global-symbol gengc_jemalloc_pads
    --redefine-sym secure_getenv=gengc_jemalloc_getenv --redefine-sym readlink=gengc_jemalloc_readlink
    --redefine-sym pthread_key_create=gengc_jemalloc_key_create)
foreach(entry mallocx dallocx mallctl)
    list(APPEND jemalloc_definitions ${entry}=gengc_jemalloc_${entry})
    list(APPEND objcopy_arguments
        --redefine-sym ${entry}=gengc_jemalloc_${entry} --keep-global-symbol gengc_jemalloc_${entry})
endforeach()

# Whether jemalloc has COMDAT groups depends on how it was built. ../CMakeLists.txt says why none may stay.
add_custom_command(OUTPUT ${jemalloc_object}
    COMMAND ${gnu_ld} -r --force-group-allocation -u mallocx ${GENGC_JEMALLOC_ARCHIVE} -o ${jemalloc_object}
    COMMAND ${gnu_objcopy} ${objcopy_arguments} ${jemalloc_object}
    DEPENDS ${GENGC_JEMALLOC_ARCHIVE} ${CMAKE_CURRENT_LIST_FILE}
    COMMENT "Making a private copy of jemalloc"
    VERBATIM)
