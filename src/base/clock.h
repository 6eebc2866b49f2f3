/* The monotonic clock. */
#ifndef GENGC_BASE_CLOCK_H
#define GENGC_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

typedef uint64_t nanoseconds;

#define MICROSECOND ((nanoseconds)1000)
#define MILLISECOND ((nanoseconds)1000000)
#define SECOND ((nanoseconds)1000000000)

static inline nanoseconds clock_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (nanoseconds)now.tv_sec * SECOND + (nanoseconds)now.tv_nsec;
}

#endif
