/* Zeroes memory that has been used before, without making any more of it resident. A program that takes a
 * large zeroed object and touches little of it thus pays only for what it touches. */
#ifndef GENGC_MEMORY_CLEAR_H
#define GENGC_MEMORY_CLEAR_H

#include <stddef.h>

/* Takes whole pages of PAGE_BYTES. */
void clear_pages(char *start, size_t size);

#endif
