#include "process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

static uint64_t read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

uint64_t process_clock_ns(void) {
    return read_ns(CLOCK_MONOTONIC);
}

uint64_t process_cpu_ns(void) {
    return read_ns(CLOCK_PROCESS_CPUTIME_ID);
}

uint64_t process_thread_cpu_ns(void) {
    return read_ns(CLOCK_THREAD_CPUTIME_ID);
}

double process_seconds(uint64_t nanoseconds) {
    return (double)nanoseconds / 1e9;
}

static uint64_t status_bytes(const char *field) {
    FILE *const status = fopen("/proc/self/status", "r");
    process_require(status != NULL, "cannot open /proc/self/status");
    uint64_t kibibytes = 0;
    char line[256];
    while (fgets(line, sizeof line, status) != NULL) {
        if (strncmp(line, field, strlen(field)) == 0) {
            kibibytes = strtoull(line + strlen(field), NULL, 10);
        }
    }
    (void)fclose(status);
    return kibibytes * 1024;
}

uint64_t process_rss_bytes(void) {
    return status_bytes("VmRSS:");
}

/* Not ru_maxrss, which starts from the size of the process that launched this one. */
uint64_t process_peak_rss_bytes(void) {
    return status_bytes("VmHWM:");
}

double process_parse_scale(const char *text) {
    char *end = NULL;
    const double scale = strtod(text, &end);
    process_require(*end == '\0' && scale > 0 && scale <= 100,
                    "the scale must be a number above 0 and at most 100; 1 is full size");
    return scale;
}

size_t process_parse_choice(const char *word, const char *const *choices, const char *usage) {
    for (size_t position = 0; choices[position] != NULL; position++) {
        if (strcasecmp(word, choices[position]) == 0) {
            return position;
        }
    }
    process_fail(usage);
}

_Noreturn void process_fail(const char *cause) {
    (void)fprintf(stderr, "%s\n", cause);
    _Exit(EXIT_FAILURE);
}
