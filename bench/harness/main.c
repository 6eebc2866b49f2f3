/* Runs one workload and prints its figures as a line of JSON. */
#include "meter.h"
#include "process.h"

#include <inttypes.h>

static void print_figures(const meter *run, outcome result) {
    printf("{\"seconds\": %.6f, \"cpu_seconds\": %.6f, \"peak_rss_bytes\": %" PRIu64
           ", \"operations\": %" PRIu64 ", \"live_objects\": %" PRIu64 ", \"checksum\": \"%016" PRIx64
           "\", \"phases\": [",
           process_seconds(run->elapsed_ns), process_seconds(run->cpu_ns), process_peak_rss_bytes(),
           run->operations, result.live_objects, result.checksum);
    for (size_t index = 0; index < run->phase_count; index++) {
        const meter_phase *const phase = &run->phases[index];
        printf("%s[%" PRIu64 ", \"%s\"]", index > 0 ? ", " : "", phase->first_operation, phase->name);
    }
    printf("]}\n");
}

int main(int argc, char **argv) {
    process_require(argc <= 3, "arguments: [SCALE [FILE for the log of slow operations]]");
    const double scale = argc > 1 ? process_parse_scale(argv[1]) : 1;
    FILE *const slow_log = argc > 2 ? fopen(argv[2], "wb") : NULL;
    process_require(argc <= 2 || slow_log != NULL, "cannot create the log");

    meter run = meter_start(scale, slow_log);
    const outcome result = workload_run(&run);
    process_require(slow_log == NULL || fclose(slow_log) == 0, "cannot write the log");
    print_figures(&run, result);
    return 0;
}
