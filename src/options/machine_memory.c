#include "options/machine_memory.h"

#include "options/quantity.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* Reads the file <root><folder><group>/<name> as a string, which is empty if there is no such file. It does
 * not use fopen, which allocates. */
static void read_file(const char *root, const char *folder, span group, const char *name, char *text,
                      size_t size) {
    char path[PATH_MAX];
    const int path_length =
        snprintf(path, sizeof path, "%s%s%.*s/%s", root, folder, (int)span_length(group), group.start, name);
    size_t length = 0;
    const int file = (size_t)path_length < sizeof path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file >= 0) {
        ssize_t got = 0;
        while ((got = read(file, text + length, size - 1 - length)) > 0) {
            length += (size_t)got;
        }
        close(file);
    }
    text[length] = '\0';
}

/* The smallest of `lowest` and the limits of the group and its ancestors. Missing folders are skipped: in a
 * container, /proc often gives the host's path for a group whose files are at the top of the mount. */
static uint64_t lowest_limit(const char *root, const char *mount, span group, const char *name,
                             uint64_t lowest) {
    for (;;) {
        char text[32];
        read_file(root, mount, group, name, text, sizeof text);
        quantity limit;
        if (quantity_read(span_of(text), &limit) && limit.whole < lowest) { /* "max" means no limit */
            lowest = limit.whole;
        }
        const char *slash = memrchr(group.start, '/', span_length(group));
        if (slash == NULL) {
            return lowest;
        }
        group.end = slash;
    }
}

static span take_field(span *text, char separator) {
    const char *end = memchr(text->start, separator, span_length(*text));
    const span field = {text->start, end == NULL ? text->end : end};
    text->start = end == NULL ? text->end : end + 1;
    return field;
}

static bool lists_memory(span controllers) {
    while (!span_is_empty(controllers)) {
        if (span_is(take_field(&controllers, ','), "memory")) {
            return true;
        }
    }
    return false;
}

uint64_t machine_memory(const char *root) {
    uint64_t lowest = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    char groups[8192];
    read_file(root, "/proc/self", span_of(""), "cgroup", groups, sizeof groups);
    /* Each line is "id:controllers:group". The line for cgroup v2 lists no controllers. */
    for (span lines = span_of(groups); !span_is_empty(lines);) {
        span line = take_field(&lines, '\n');
        take_field(&line, ':');
        const span controllers = take_field(&line, ':');
        if (span_is_empty(controllers)) {
            lowest = lowest_limit(root, "/sys/fs/cgroup", line, "memory.max", lowest);
        } else if (lists_memory(controllers)) {
            lowest = lowest_limit(root, "/sys/fs/cgroup/memory", line, "memory.limit_in_bytes", lowest);
        }
    }
    return lowest;
}
