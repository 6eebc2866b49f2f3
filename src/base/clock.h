/* The monotonic clock, and the time of day. */
#ifndef GENGC_BASE_CLOCK_H
#define GENGC_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

typedef uint64_t nanoseconds;

#define MICROSECOND ((nanoseconds)1000)
#define MILLISECOND ((nanoseconds)1000000)
#define SECOND ((nanoseconds)1000000000)

static inline nanoseconds clock_read(clockid_t which) {
    struct timespec now;
    clock_gettime(which, &now);
    return (nanoseconds)now.tv_sec * SECOND + (nanoseconds)now.tv_nsec;
}

static inline nanoseconds clock_now(void) {
    return clock_read(CLOCK_MONOTONIC);
}

static inline nanoseconds clock_since_1970(void) {
    return clock_read(CLOCK_REALTIME);
}

#endif
