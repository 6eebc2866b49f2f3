/* The memory that a percent limit is a share of. */
#ifndef GENGC_OPTIONS_MACHINE_MEMORY_H
#define GENGC_OPTIONS_MACHINE_MEMORY_H

#include <stdint.h>

/* The smallest of RAM and the limits of this process's cgroup and its ancestors, in v2 and v1. `root` is put
 * before /proc and /sys: it is "" outside tests. May change errno. */
uint64_t machine_memory(const char *root);

#endif
