#include "team.h"

#include "shared_peer.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    pthread_t thread;
    team_part part;
    uint64_t sum;
} worker;

#ifdef PEER_GENGC
static gc_heap *heap;

/* `shared=off` in GENGC_OPTIONS is the only way to measure one thread without sharing. */
static void start(void) {
    peer_start();
    const char *const options = getenv("GENGC_OPTIONS");
    if (options == NULL || strstr(options, "shared=off") == NULL) {
        gc_configure("shared=on");
    }
    heap = gc_heap_current();
}

#define JOIN_HEAP() gc_heap_use(heap)
#define LEAVE_HEAP() gc_heap_use(NULL)
#else
static void start(void) {
    peer_start();
#ifdef PEER_BOEHM
    GC_expand_hp(8 << 20);
#endif
}

#ifdef PEER_RCU
#define JOIN_HEAP urcu_qsbr_register_thread
#define LEAVE_HEAP urcu_qsbr_unregister_thread
#else
#define JOIN_HEAP() (void)0
#define LEAVE_HEAP() (void)0
#endif
#endif

static void *work(void *argument) {
    worker *const self = argument;
    JOIN_HEAP();
    self->sum = team_work(self->part);
    LEAVE_HEAP();
    return NULL;
}

int main(int argc, char **argv) {
    process_require(argc == 2 || argc == 3, "arguments: THREADS [SCALE]");
    const size_t threads = strtoul(argv[1], NULL, 10);
    process_require(threads >= 1 && threads <= TEAM_THREADS_MAX, "THREADS is from 1 to 256");
    meter run = meter_start(argc > 2 ? process_parse_scale(argv[2]) : 1, NULL);
    const uint64_t operations = meter_scaled(&run, team_operations);
    start();
    team_prepare(threads);
    const uint64_t prepared_ns = process_clock_ns() - run.started_ns;
    static worker workers[TEAM_THREADS_MAX];
    for (size_t i = 0; i < threads; i++) {
        workers[i].part = (team_part){i, operations * i / threads, operations * (i + 1) / threads,
                                      operations * (i + 2) / threads};
        process_require(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0, "no thread");
    }
    uint64_t checksum = 0;
    for (size_t i = 0; i < threads; i++) {
        pthread_join(workers[i].thread, NULL);
        checksum += workers[i].sum;
    }
    meter_stop(&run);
    printf("{\"seconds\": %.6f, \"team_seconds\": %.6f, \"peak_rss_bytes\": %" PRIu64
           ", \"operations\": %" PRIu64 ", \"checksum\": \"%016" PRIx64 "\"}\n",
           process_seconds(run.elapsed_ns), process_seconds(run.elapsed_ns - prepared_ns),
           process_peak_rss_bytes(), operations, checksum);
    return 0;
}
