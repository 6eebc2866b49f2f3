# How the library reaches jemalloc. Sets:
#   jemalloc_object   the private copy, as an object file to link in
#   jemalloc_renames  the definitions that point our calls at that object
#   jemalloc_needs    the libraries which that object calls
# or, with GENGC_SHARED_JEMALLOC, only:
#   jemalloc_shared   the library, which the host must link directly so that it comes before libc
#
# Linking jemalloc the usual way would replace the host's malloc. So the private copy keeps only the entry
# points below, under names of our own. All else in it (malloc, free, malloc_conf) turns local before it meets
# our code, whose calls of malloc and free therefore stay the host's.

gengc_require(GENGC_JEMALLOC_INCLUDE_DIR HEADER jemalloc/jemalloc.h APT libjemalloc-dev)

foreach(result object renames needs shared)
    set(jemalloc_${result} "")
endforeach()
if(GENGC_SHARED_JEMALLOC)
    gengc_require(GENGC_JEMALLOC_LIBRARY LIBRARY libjemalloc.so APT libjemalloc-dev)
    set(jemalloc_shared ${GENGC_JEMALLOC_LIBRARY})
    return()
endif()

gengc_require(GENGC_JEMALLOC_ARCHIVE LIBRARY libjemalloc_pic.a APT libjemalloc-dev)
set(jemalloc_object ${CMAKE_CURRENT_BINARY_DIR}/private_jemalloc.o)
set(jemalloc_needs m ${CMAKE_DL_LIBS})

# The copy takes its options from memory/system.c, and none from the host's environment or /etc/malloc.conf.
set(jemalloc_renames GENGC_PRIVATE_JEMALLOC)
set(objcopy_arguments
    --redefine-sym malloc_conf=gengc_jemalloc_conf --keep-global-symbol gengc_jemalloc_conf
    --redefine-sym je_opt_cache_oblivious=gengc_jemalloc_pads --weaken-symbol gengc_jemalloc_pads
    --keep-global-symbol gengc_jemalloc_pads
    --redefine-sym secure_getenv=gengc_jemalloc_getenv --redefine-sym readlink=gengc_jemalloc_readlink
    --redefine-sym pthread_key_create=gengc_jemalloc_key_create)
foreach(entry mallocx dallocx mallctl)
    list(APPEND jemalloc_renames ${entry}=gengc_jemalloc_${entry})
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
