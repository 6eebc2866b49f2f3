/* The memory that a percent limit is a share of. */
#ifndef GENGC_OPTIONS_MACHINE_MEMORY_H
#define GENGC_OPTIONS_MACHINE_MEMORY_H

#include <stdbool.h>
#include <stdint.h>

/* Finds the smallest of RAM and the limits of this process's cgroup (v2 or v1) and its ancestors. A file that
 * is missing or forbidden sets no limit. Any other failure returns false, with the cause in errno, which may
 * change in either case. `root` is put before /proc and /sys, and is "" outside tests. */
bool machine_memory(const char *root, uint64_t *bytes);

#endif
