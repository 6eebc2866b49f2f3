/* Writes the wire format of Protocol Buffers, as far as a profile needs it. The outermost message goes
 * straight to the stream. Those inside it are short, and are built in a buffer. */
#ifndef GENGC_INSPECT_PROFILE_H
#define GENGC_INSPECT_PROFILE_H

#include "collect/heap.h"
#include "memory/address.h"

#include <stdint.h>
#include <stdio.h>

typedef unsigned field_number;

/* All zeros is an empty one. The largest is a sample of the deepest call stack. */
typedef struct {
    size_t length;
    uint8_t bytes[1024];
} message;

void message_add_number(message *to, field_number field, uint64_t number);
void message_add_message(message *to, field_number field, const message *inner);

void write_number_field(FILE *out, field_number field, uint64_t number);
void write_message_field(FILE *out, field_number field, const message *inner);
/* A string has to be UTF-8, so it is written as TEXT_PLAIN. */
void write_string_field(FILE *out, field_number field, const char *text);

/* Finds the loaded file and the function that each of some code addresses lies in. It reads the file's own
 * symbol table, which unlike dladdr also knows static functions. */

enum { BUILD_ID_MAX = 32 };

typedef struct {
    uintptr_t address;
    const char *function; /* NULL if it is not known */
} code_place;

/* The executable segment of a loaded file. */
typedef struct code_segment {
    struct code_segment *next;
    uintptr_t start;
    uintptr_t limit;
    size_t offset;      /* of `start` in the file */
    uintptr_t bias;     /* what the loader has added to the file's addresses */
    code_place *places; /* those that lie in it */
    size_t place_count;
    uint8_t build_id[BUILD_ID_MAX];
    size_t build_id_length;
    size_t build_id_offset; /* in the file */
    bool is_program;
    extent file; /* its mapping, which the functions' names lie in */
    char path[];
} code_segment;

/* The places are in order of address. Gives the segments that have any, the program's first, and names the
 * functions. False without memory, and segments_free is due either way. */
bool segments_find(code_segment **segments, code_place *places, size_t count);
void segments_free(code_segment *segments);

/* The index of the first place whose address is at least this one. */
size_t first_place_from(const code_place *places, size_t count, uintptr_t address);

/* Writes the heap profile in pprof's format, which its file profile.proto defines. */

/* A copy of all that the profile needs of a heap, so that writing it holds up no other thread. */
typedef struct {
    settings options;
    list origins;
    size_t frames; /* in all of them */
} heap_profile;

/* These two return false without memory. profile_free is due either way. */
bool profile_copy(heap_profile *profile, const gc_heap *heap);
bool profile_write(const heap_profile *profile, FILE *out);
void profile_free(heap_profile *profile);

#endif
