#include "options/machine.h"

#include "base/compiler.h"
#include "options/span.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* Asking again would not help. After any other failure there may be a limit that has not been seen. */
static bool is_missing_or_forbidden(int failure) {
    return failure == ENOENT || failure == ENOTDIR || failure == ENAMETOOLONG || failure == ENODEV ||
           failure == EACCES || failure == EPERM;
}

/* Returns 0, or the errno of a failure. It does not use fopen, which allocates. */
static int read_whole(const char *path, char *text, size_t size) {
    int file = -1;
    do {
        file = open(path, O_RDONLY | O_CLOEXEC);
    } while (file < 0 && errno == EINTR);
    if (file < 0) {
        return errno;
    }
    size_t length = 0;
    ssize_t got = 0;
    do {
        got = read(file, text + length, size - length);
        length += got > 0 ? (size_t)got : 0;
    } while (got > 0 ? length < size : got < 0 && errno == EINTR);
    const int failure = got < 0 ? errno : 0;
    close(file);
    if (length == size) {
        return EFBIG;
    }
    text[length] = '\0';
    return failure;
}

/* Reads the file <root><folder><group>/<name> as a string, which is empty if the file is missing or
 * forbidden. After another failure it returns false, and sets errno. */
static bool read_file(machine_reader *reader, const char *folder, span group, const char *name, char *text,
                      size_t size) {
    const int path_length = snprintf(reader->path, sizeof reader->path, "%s%s%.*s/%s", reader->root, folder,
                                     (int)span_length(group), group.start, name);
    const int failure =
        (size_t)path_length < sizeof reader->path ? read_whole(reader->path, text, size) : ENAMETOOLONG;
    if (failure) {
        text[0] = '\0';
        errno = failure;
    }
    return !failure || is_missing_or_forbidden(failure);
}

/* Lowers `lowest` to the limits of the group and its ancestors. Missing folders are skipped: in a container,
 * /proc often gives the host's path for a group whose files are at the top of the mount. */
static bool lower_to_limits(machine_reader *reader, const char *mount, span group, const char *name,
                            uint64_t *lowest) {
    for (;;) {
        char text[32];
        if (!read_file(reader, mount, group, name, text, sizeof text)) {
            return false;
        }
        if (ascii_is_digit(text[0])) { /* "max" means no limit */
            *lowest = min_size(*lowest, strtoull(text, NULL, 10));
        }
        const char *slash = memrchr(group.start, '/', span_length(group));
        if (slash == NULL) {
            return true;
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

bool machine_memory(machine_reader *reader, machine_size *size) {
    struct sysinfo machine; /* sysconf makes the same call, and does not notice if it fails */
    if (sysinfo(&machine) != 0 ||
        !read_file(reader, "/proc/self", span_of(""), "cgroup", reader->groups, sizeof reader->groups)) {
        return false;
    }
    size->allowed = size->ram = (uint64_t)machine.totalram * machine.mem_unit;
    bool is_known = true;
    /* Each line is "id:controllers:group". The line for cgroup v2 lists no controllers. */
    for (span lines = span_of(reader->groups); is_known && !span_is_empty(lines);) {
        span line = take_field(&lines, '\n');
        take_field(&line, ':');
        const span controllers = take_field(&line, ':');
        if (span_is_empty(controllers)) {
            is_known = lower_to_limits(reader, "/sys/fs/cgroup", line, "memory.max", &size->allowed) &&
                       lower_to_limits(reader, "/sys/fs/cgroup", line, "memory.high", &size->allowed);
        } else if (lists_memory(controllers)) {
            is_known = lower_to_limits(reader, "/sys/fs/cgroup/memory", line, "memory.limit_in_bytes",
                                       &size->allowed);
        }
    }
    return is_known;
}

/* The second and third numbers are the pages that are resident, and those among them that are shared. */
uint64_t machine_anonymous_bytes(machine_reader *reader) {
    char text[128];
    (void)read_file(reader, "/proc/self", span_of(""), "statm", text, sizeof text);
    char *rest = text + strcspn(text, " ");
    const uint64_t resident = strtoull(rest, &rest, 10);
    return excess(resident, strtoull(rest, NULL, 10)) * (uint64_t)getpagesize();
}
