/* Runs generated servers over a range of seeds, each in a process of its own, and counts those that fail. */
#include "run.h"
#include "support/arguments.h"
#include "support/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { EXIT_USAGE = 2, SCALE_MAX = 100 };

static const char usage[] =
    "usage: [GENGC_SEED=FIRST] [GENGC_SCALE=N] [GENGC_BUFFERS=0] [GENGC_TYPED=1] [GENGC_SERVER=KIND]\n"
    "       test-steady [SEEDS]\n"
    "Runs SEEDS servers (default 1) from the seed FIRST (default 1), with N times the data (1 to 100).\n"
    "GENGC_BUFFERS=0 leaves out the large buffers that half of the servers have.\n"
    "GENGC_TYPED=1 gives each server typed objects among the others.\n"
    "KIND is pipeline or cache, which have real threads, so that a seed may not fail each time.\n";

static uint64_t seed = 1;
static uint64_t scale = 1;
static uint64_t buffers = 1;
static uint64_t typed = 0;

static void (*run_threads)(uint64_t seed, size_t scale, bool uses_types);

static bool parse_kind(const char *kind) {
    run_threads = kind == NULL                    ? NULL
                  : strcmp(kind, "pipeline") == 0 ? run_pipeline
                  : strcmp(kind, "cache") == 0    ? run_cache
                                                  : NULL;
    return kind == NULL || run_threads != NULL;
}

static void run_seed(void) {
    if (run_threads) {
        run_threads(seed, scale, typed != 0);
    } else {
        run_server(seed, scale, buffers != 0, typed != 0);
    }
    (void)fflush(stdout);
}

int main(int argc, char **argv) {
    uint64_t count = 1;
    if (argc > 2 || !parse_number(argv[1], &count) || !parse_number(getenv("GENGC_SEED"), &seed) ||
        !parse_number(getenv("GENGC_SCALE"), &scale) || !parse_number(getenv("GENGC_BUFFERS"), &buffers) ||
        !parse_number(getenv("GENGC_TYPED"), &typed) || !parse_kind(getenv("GENGC_SERVER")) || scale == 0 ||
        scale > SCALE_MAX) {
        (void)fputs(usage, stderr);
        return EXIT_USAGE;
    }
    uint64_t failed = 0;
    for (uint64_t done = 0; done < count; done++, seed++) {
        printf("GENGC_SEED=%" PRIu64 ": ", seed);
        (void)fflush(stdout);
        if (!succeeds_in_child(run_seed)) {
            printf("seed %" PRIu64 " failed\n", seed);
            failed++;
        }
    }
    printf("%" PRIu64 " of %" PRIu64 " seeds passed\n", count - failed, count);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
