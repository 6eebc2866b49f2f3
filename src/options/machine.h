/* How much memory the process may have and has, as the kernel's files say. */
#ifndef GENGC_OPTIONS_MACHINE_H
#define GENGC_OPTIONS_MACHINE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* It is too large for a coroutine's stack. */
typedef struct {
    const char *root; /* is put before /proc and /sys, and is "" outside tests */
    char path[PATH_MAX];
    char groups[8192];
} machine_reader;

typedef struct {
    uint64_t ram;
    /* The smallest of that and the limits of this process's cgroup (v2 or v1) and its ancestors. */
    uint64_t allowed;
} machine_size;

/* A file that is missing or forbidden sets no limit. Any other failure returns false, with the cause in
 * errno, which may change in either case. */
bool machine_memory(machine_reader *reader, machine_size *size);
/* The resident memory that no file is behind. 0 if that cannot be read. It may change errno. */
uint64_t machine_anonymous_bytes(machine_reader *reader);

#endif
