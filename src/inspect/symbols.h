/* Finds the loaded file and the function that each of some code addresses lies in. It reads the file's own
 * symbol table, which unlike dladdr also knows static functions. */
#ifndef GENGC_INSPECT_SYMBOLS_H
#define GENGC_INSPECT_SYMBOLS_H

#include "memory/address.h"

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

#endif
