#include "meter.h"

#include "process.h"

/* Faster operations are not logged, so that the log needs no memory beside the heap under test.
 * runner/latency.py reads the log and knows this figure. */
enum { SLOW_OPERATION_NS = 2000 };

meter meter_start(double scale, FILE *slow_log) {
    const uint64_t now = process_clock_ns();
    return (meter){.scale = scale, .slow_log = slow_log, .started_ns = now, .lap_started_ns = now};
}

void meter_stop(meter *run) {
    run->elapsed_ns = process_clock_ns() - run->started_ns;
}

size_t meter_scaled(const meter *run, size_t count) {
    const double scaled = (double)count * run->scale;
    return scaled < 1 ? 1 : (size_t)scaled;
}

void meter_begin_phase(meter *run, const char *name) {
    process_require(run->phase_count < METER_PHASES_MAX, "the workload has too many phases");
    run->phases[run->phase_count++] = (meter_phase){.name = name, .first_operation = run->operations};
}

void meter_skip(meter *run) {
    run->lap_started_ns = process_clock_ns();
}

void meter_lap(meter *run) {
    const uint64_t now = process_clock_ns();
    const uint64_t length_ns = now - run->lap_started_ns;
    run->lap_started_ns = now;
    if (length_ns >= SLOW_OPERATION_NS) {
        const uint64_t record[] = {run->operations, length_ns};
        process_require(fwrite(record, sizeof record, 1, run->slow_log) == 1, "cannot write the log");
        meter_skip(run);
    }
}
