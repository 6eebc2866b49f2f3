/* Reads the program's own memory for a report, where any address may be wrong or just have been freed. It
 * knows the blocks of glibc's malloc and of AddressSanitizer's, and the standard C++ containers that own
 * them.
 */
#ifndef GENGC_INSPECT_FOREIGN_H
#define GENGC_INSPECT_FOREIGN_H

#include "memory/address.h"

typedef struct {
    uintptr_t start;
    uintptr_t end;
    bool is_code;
} mapped_range;

typedef struct {
    int memory;           /* a descriptor */
    mapped_range *ranges; /* sorted; only those that can be written or run */
    size_t range_count;
} foreign_reader;

/* A copy of some words, and where they came from. */
typedef struct {
    uintptr_t address;
    uintptr_t *words;
    size_t count;
} foreign_copy;

/* False without /proc; foreign_close is due either way. */
bool foreign_open(foreign_reader *reader);
void foreign_close(foreign_reader *reader);

/* The caller frees `words`. It has none if they cannot be read. */
foreign_copy foreign_read(const foreign_reader *reader, uintptr_t address, size_t bytes);
/* The bytes of the block from malloc that starts there, or 0. */
size_t foreign_block_size(const foreign_reader *reader, uintptr_t address);

typedef struct {
    void (*take)(void *context, uintptr_t block, const char *container);
    void *context;
} block_visitor;

/* Gives the blocks of each container that lies in the words. A raw pointer looks the same whether it owns or
 * not, so this goes by the whole layout of a container, and follows no other. */
void foreign_each_block(const foreign_reader *reader, foreign_copy holder, block_visitor to);

#endif
