/* What every benchmark program needs of its process: the clock, memory figures, arguments and failure. */
#ifndef BENCH_PROCESS_H
#define BENCH_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

uint64_t process_clock_ns(void);
uint64_t process_cpu_ns(void);
uint64_t process_thread_cpu_ns(void);
double process_seconds(uint64_t nanoseconds);
uint64_t process_rss_bytes(void);
uint64_t process_peak_rss_bytes(void);

double process_parse_scale(const char *text);
/* The position of word among choices, which end with NULL. Any other word fails with the usage. */
size_t process_parse_choice(const char *word, const char *const *choices, const char *usage);

__attribute__((noreturn)) void process_fail(const char *cause);

static inline void process_require(bool condition, const char *cause) {
    if (!condition) {
        process_fail(cause);
    }
}

#endif
