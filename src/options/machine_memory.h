/* The memory that a percent limit is a share of. */
#ifndef GENGC_OPTIONS_MACHINE_MEMORY_H
#define GENGC_OPTIONS_MACHINE_MEMORY_H

#include <stdint.h>

/* The smallest of RAM and the limits of this process's cgroup (v2 or v1) and its ancestors, in bytes. `root`
 * is put before /proc and /sys, and is "" outside tests. May change errno. */
uint64_t machine_memory(const char *root);

#endif
