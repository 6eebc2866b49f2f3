/* Tells AddressSanitizer and Valgrind's Memcheck which bytes a program may touch. They are found at run time,
 * so the release library serves both. */
#ifndef GENGC_MEMORY_POISON_H
#define GENGC_MEMORY_POISON_H

#include <stdbool.h>
#include <stddef.h>

bool poison_is_watched(void);

void poison_forbid(const void *memory, size_t size);
void poison_allow(const void *memory, size_t size);
/* As poison_allow, and reading before writing is an error. */
void poison_allow_unset(const void *memory, size_t size);

/* LeakSanitizer must look for pointers to the host's malloc in objects. */
void poison_add_leak_root(const void *memory, size_t size);
void poison_remove_leak_root(const void *memory, size_t size);

#endif
