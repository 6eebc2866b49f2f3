/* Writes the heap profile in pprof's format, which its file profile.proto defines. */
#ifndef GENGC_INSPECT_PROFILE_H
#define GENGC_INSPECT_PROFILE_H

#include "collect/heap.h"

#include <stdio.h>

/* A copy of all that the profile needs of a heap, so that writing it holds up no other thread. */
typedef struct {
    settings options;
    list origins;
    size_t frames; /* in all of them */
} heap_profile;

/* Copying and writing return false without memory. profile_free is due either way. */
bool profile_copy(heap_profile *profile, const gc_heap *heap);
bool profile_write(const heap_profile *profile, FILE *out);
void profile_free(heap_profile *profile);

#endif
