/* What the kernel says of this process, and children to run code in. */
#ifndef GENGC_TESTS_PROCESS_H
#define GENGC_TESTS_PROCESS_H

#include <stdbool.h>
#include <stddef.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

size_t resident_bytes(void);
size_t private_dirty_bytes(void);
size_t address_space_bytes(void);
/* Resident memory that no file is behind. */
size_t anonymous_bytes(void);
/* The most that has been resident since the last call of forget_peak. */
size_t peak_resident_bytes(void);
void forget_peak(void);
size_t page_faults(void);

/* True if body returns in a forked child, which is killed after a minute. */
bool succeeds_in_child(void (*body)(void));
/* Runs body to its end on a thread with a machine stack of that size. */
void run_on_small_stack(size_t stack_bytes, void (*body)(void));

#endif
