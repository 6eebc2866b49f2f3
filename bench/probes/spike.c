/* RSS before, at and after a spike of objects that dies, with nothing running afterwards but an idle event
 * loop. Scale 1 is 1 GiB. */
#include "peer.h"

#include <inttypes.h>
#include <poll.h>

enum { SPIKE_BYTES = 1 << 30, STEP_BUDGET_US = 1000, LONGEST_SLEEP_MS = 15000, LONGEST_IDLING_S = 60 };

typedef enum { ACYCLIC, CYCLIC } spike_kind;

/* In a cyclic spike every object links back to the holder, so that only a major finds any of it dead. */
static void *spike_build(size_t bytes, spike_kind kind) {
    void *const holder = peer_new_table(1, GC_ROOT);
    dice random = {0};
    for (size_t allocated = 0; allocated < bytes;) {
        const size_t length = dice_between(&random, 32, 1024);
        char *const text = peer_new_text(length, holder, allocated);
        if (kind == CYCLIC) {
            gc_link(text, NULL, holder);
        }
        allocated += length;
    }
    return holder;
}

/* Returns once the collector has nothing to do for a while. */
static double idle_until_settled(void) {
    const uint64_t started = process_clock_ns();
    double seconds = 0;
    for (int wait = gc_timeout(); wait >= 0 && wait <= LONGEST_SLEEP_MS; wait = gc_timeout()) {
        poll(NULL, 0, wait);
        gc_step(STEP_BUDGET_US);
        seconds = process_seconds(process_clock_ns() - started);
        process_require(seconds < LONGEST_IDLING_S, "the collector never ran out of work");
    }
    return seconds;
}

int main(int argc, char **argv) {
    static const char usage[] = "arguments: SCALE acyclic|cyclic";
    static const char *const kinds[] = {"acyclic", "cyclic", NULL};
    process_require(argc == 3, usage);
    const meter run = meter_start(process_parse_scale(argv[1]), NULL);
    const spike_kind kind = (spike_kind)process_parse_choice(argv[2], kinds, usage);

    peer_start();
    const uint64_t before = process_rss_bytes();
    void *const holder = spike_build(meter_scaled(&run, SPIKE_BYTES), kind);
    const uint64_t spike = process_rss_bytes();
    gc_link(GC_ROOT, holder, NULL);
    gc_scope_clear();
    const double seconds = idle_until_settled();
    printf("{\"before_bytes\": %" PRIu64 ", \"spike_bytes\": %" PRIu64 ", \"after_bytes\": %" PRIu64
           ", \"seconds\": %.6f}\n",
           before, spike, process_rss_bytes(), seconds);
    return 0;
}
