/* Runs the model-based test over a range of seeds. Each seed is printed before it runs, so that the last line
 * replays a failure, or a crash. */
#include "base/sync.h"
#include "driver.h"
#include "memory/system.h"
#include "support/arguments.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { RANDOM_CALLS = 1500, SCRIPT_ROUNDS = 3, EXIT_USAGE = 2 };

static const char usage[] =
    "usage: [GENGC_SEED=FIRST] [GENGC_TRACE=1] model-test MODE [SEEDS]\n"
    "Runs SEEDS seeds (default 1) from FIRST (default 1). GENGC_TRACE prints each call. MODE is one of:\n"
    "  calls   random calls\n"
    "  scarce  random calls while memory runs out at random\n"
    "  nth     every kind of call, again for each internal allocation, which fails\n"
    "Each may follow \"shared-\", for a shared heap. The first two then use several threads.\n";

static bool is_shared;

/* With a hook, the scheduler does not go by the clock, and so a seed replays. No other thread runs during a
 * call, so a wait for one is over as soon as it has begun. */
static void go_on(bool is_waiting) {
    interleaved_wait_is_over |= is_waiting;
}

static void run_calls(uint64_t seed, bool tracing) {
    (is_shared ? driver_run_shared : driver_run_random)(choices_from_seed(seed), RANDOM_CALLS, false,
                                                        tracing);
}

static void run_scarce(uint64_t seed, bool tracing) {
    (is_shared ? driver_run_shared : driver_run_random)(choices_from_seed(seed), RANDOM_CALLS, true, tracing);
}

/* Returns whether the script got as far as the nth allocation. */
static bool fail_nth(uint64_t seed, uint64_t nth, bool keep_failing, bool tracing) {
    if (tracing) {
        (void)fprintf(stderr, "allocation %" PRIu64 " fails%s\n", nth,
                      keep_failing ? ", and all after it" : "");
    }
    system_fail_nth(nth, keep_failing);
    const uint64_t before = system_failures();
    driver_run_script(choices_from_seed(seed), SCRIPT_ROUNDS, is_shared, tracing);
    const bool reached = system_failures() != before;
    system_fail_nth(0, false);
    return reached;
}

static void run_nth(uint64_t seed, bool tracing) {
    uint64_t nth = 1;
    while (fail_nth(seed, nth, false, tracing)) {
        fail_nth(seed, nth++, true, tracing);
    }
    if (nth == 1) {
        (void)fputs("FAILED: no allocation was made to fail\n", stderr);
        abort();
    }
    printf("failed each of %" PRIu64 " allocations\n", nth - 1);
}

static const struct {
    const char *name;
    void (*run)(uint64_t seed, bool tracing);
} modes[] = {{"calls", run_calls}, {"scarce", run_scarce}, {"nth", run_nth}};

int main(int argc, char **argv) {
    uint64_t first = 1;
    uint64_t count = 1;
    const bool well_formed = (argc == 2 || argc == 3) && parse_number(argv[2], &count) &&
                             parse_number(getenv("GENGC_SEED"), &first);
    is_shared = well_formed && strncmp(argv[1], "shared-", strlen("shared-")) == 0;
    interleaving_hook = go_on;
    for (size_t i = 0; well_formed && i < COUNT_OF(modes); i++) {
        if (strcmp(argv[1] + (is_shared ? strlen("shared-") : 0), modes[i].name) == 0) {
            for (uint64_t done = 0; done < count; done++) {
                printf("GENGC_SEED=%" PRIu64 " %s %s\n", first + done, argv[0], argv[1]);
                (void)fflush(stdout);
                modes[i].run(first + done, getenv("GENGC_TRACE") != NULL);
            }
            printf("%" PRIu64 " seeds passed\n", count);
            return EXIT_SUCCESS;
        }
    }
    (void)fputs(usage, stderr);
    return EXIT_USAGE;
}
