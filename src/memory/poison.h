/* Tells AddressSanitizer and Valgrind's Memcheck which bytes a program may touch. They are found at run time,
 * so the release library serves both. Without either, these calls do nothing. */
#ifndef GENGC_MEMORY_POISON_H
#define GENGC_MEMORY_POISON_H

#include <stdbool.h>
#include <stddef.h>

/* Comes before any other call. Any thread may repeat it. */
void poison_detect(void);
bool poison_is_watched(void);

void poison_forbid(const void *memory, size_t size);
void poison_allow(const void *memory, size_t size);
/* As poison_allow, but reading a byte before writing it is an error. */
void poison_allow_unset(const void *memory, size_t size);

/* Objects may point to memory from the program's malloc, so LeakSanitizer has to search them. */
void poison_add_leak_root(const void *memory, size_t size);
void poison_remove_leak_root(const void *memory, size_t size);

#endif
