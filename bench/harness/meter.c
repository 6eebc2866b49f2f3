#include "meter.h"

#include "process.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* Faster operations are not logged, so that the log needs no memory beside the heap under test.
 * runner/latency.py reads the log and knows this figure. */
enum { SLOW_OPERATION_NS = 2000 };

meter meter_start(double scale, FILE *slow_log) {
    const uint64_t now = process_clock_ns();
    const char *const clock = getenv("BENCH_CLOCK");
    return (meter){.scale = scale,
                   .slow_log = slow_log,
                   .started_ns = now,
                   .started_cpu_ns = process_cpu_ns(),
                   .lap_started_ns = now,
                   .uses_thread_clock = clock != NULL && strcmp(clock, "thread") == 0};
}

void meter_stop(meter *run) {
    run->elapsed_ns = process_clock_ns() - run->started_ns;
    run->cpu_ns = process_cpu_ns() - run->started_cpu_ns;
}

size_t meter_scaled(const meter *run, size_t count) {
    const double scaled = (double)count * run->scale;
    return scaled < 1 ? 1 : (size_t)scaled;
}

void meter_begin_phase(meter *run, const char *name) {
    process_require(run->phase_count < METER_PHASES_MAX, "the workload has too many phases");
    run->phases[run->phase_count++] = (meter_phase){.name = name, .first_operation = run->operations};
}

static long thread_sleeps(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* Leaves out the time for which the thread was preempted, but not that for which it chose to wait. */
static uint64_t own_time_ns(meter *run, uint64_t length_ns) {
    const uint64_t started = run->lap_started_cpu_ns;
    run->lap_started_cpu_ns = process_thread_cpu_ns();
    const uint64_t cpu_ns = run->lap_started_cpu_ns - started;
    return length_ns > cpu_ns + SLOW_OPERATION_NS && thread_sleeps() == run->sleeps ? cpu_ns : length_ns;
}

void meter_skip(meter *run) {
    if (run->uses_thread_clock) {
        run->sleeps = thread_sleeps();
        run->lap_started_cpu_ns = process_thread_cpu_ns();
    }
    run->lap_started_ns = process_clock_ns();
}

void meter_lap(meter *run) {
    const uint64_t now = process_clock_ns();
    const uint64_t length_ns =
        run->uses_thread_clock ? own_time_ns(run, now - run->lap_started_ns) : now - run->lap_started_ns;
    run->lap_started_ns = now;
    if (length_ns >= SLOW_OPERATION_NS) {
        const uint64_t record[] = {run->operations, length_ns};
        process_require(fwrite(record, sizeof record, 1, run->slow_log) == 1, "cannot write the log");
        meter_skip(run);
    }
}
