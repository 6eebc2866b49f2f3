/* Times a workload from outside the allocator: as a whole and, on request, operation by operation. */
#ifndef BENCH_METER_H
#define BENCH_METER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { METER_PHASES_MAX = 16 };

typedef struct {
    const char *name;
    uint64_t first_operation;
} meter_phase;

typedef struct {
    double scale;
    FILE *slow_log; /* NULL unless every operation is timed */
    uint64_t operations;
    uint64_t started_ns;
    uint64_t elapsed_ns;
    uint64_t started_cpu_ns; /* of all threads */
    uint64_t cpu_ns;
    uint64_t lap_started_ns;
    bool uses_thread_clock; /* BENCH_CLOCK=thread */
    uint64_t lap_started_cpu_ns;
    long sleeps;
    size_t phase_count;
    meter_phase phases[METER_PHASES_MAX];
} meter;

typedef struct {
    uint64_t checksum;     /* the same on every peer */
    uint64_t live_objects; /* what the workload holds when it is full */
} outcome;

/* Each workload defines this. It calls meter_stop before it reads its lasting data for the checksum. */
outcome workload_run(meter *run);

meter meter_start(double scale, FILE *slow_log);
void meter_stop(meter *run);
/* A full-size count at this run's scale; at least 1. */
size_t meter_scaled(const meter *run, size_t count);
/* Names the operations from here on. */
void meter_begin_phase(meter *run, const char *name);
/* Charges the time since the last operation to no operation. */
void meter_skip(meter *run);
void meter_lap(meter *run);

static inline void meter_count_operation(meter *run) {
    if (run->slow_log != NULL) {
        meter_lap(run);
    }
    run->operations++;
}

#endif
