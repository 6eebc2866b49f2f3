/* Times building a chain of ephemerons, in which each value is the next key, and then gc_collect: while the
 * first key is held, and once it is not. Scale 1 is a million entries. */
#include "peer.h"

#include <stdlib.h>

enum { ENTRIES = 1000000, KEY_BYTES = 16 };

/* How the chain runs through the entries, which are allocated and put in one fixed order. */
typedef enum { FORWARD, REVERSE, SHUFFLED } chain_order;

/* The indexes of the keys, from the head of the chain to its end. */
static size_t *route_new(size_t keys, chain_order order) {
    size_t *const route = peer_checked(calloc(keys, sizeof *route));
    dice random = {0};
    for (size_t step = 0; step < keys; step++) {
        const size_t other = order == SHUFFLED ? dice_below(&random, step + 1) : step;
        route[step] = route[other];
        route[other] = order == REVERSE ? keys - 1 - step : step;
    }
    return route;
}

/* Returns the head, which the root links. */
static void *chain_build(gc_ephemerons *table, size_t entries, chain_order order) {
    const size_t count = entries + 1;
    size_t *const route = route_new(count, order);
    void **const keys = peer_checked(calloc(count, sizeof *keys));
    void **const values = peer_checked(calloc(count, sizeof *values));
    gc_enter();
    for (size_t index = 0; index < count; index++) {
        keys[index] = peer_new_text(KEY_BYTES, NULL, index);
    }
    for (size_t step = 0; step < entries; step++) {
        values[route[step]] = keys[route[step + 1]];
    }
    for (size_t index = 0; index < count; index++) {
        gc_ephemerons_put(table, keys[index], values[index]);
    }
    void *const head = keys[route[0]];
    gc_link(GC_ROOT, NULL, head);
    gc_leave();
    free(values);
    free(keys);
    free(route);
    return head;
}

static double timed_collect(gc_ephemerons *table, size_t surviving) {
    const uint64_t started = process_clock_ns();
    gc_collect();
    const uint64_t elapsed = process_clock_ns() - started;
    process_require(gc_ephemerons_count(table) == surviving, "the wrong number of entries survived");
    return process_seconds(elapsed);
}

int main(int argc, char **argv) {
    static const char usage[] = "arguments: SCALE forward|reverse|shuffled";
    static const char *const orders[] = {"forward", "reverse", "shuffled", NULL};
    process_require(argc == 3, usage);
    const meter run = meter_start(process_parse_scale(argv[1]), NULL);
    const size_t entries = meter_scaled(&run, ENTRIES);
    const chain_order order = (chain_order)process_parse_choice(argv[2], orders, usage);

    peer_start();
    gc_ephemerons *const table = peer_checked(gc_ephemerons_new(GC_ROOT));
    const uint64_t started = process_clock_ns();
    void *const head = chain_build(table, entries, order);
    const double building = process_seconds(process_clock_ns() - started);
    gc_collect(); /* ends any major that building left open */
    const double alive = timed_collect(table, entries);
    gc_link(GC_ROOT, head, NULL);
    gc_scope_clear();
    const double dead = timed_collect(table, 0);
    printf(
        "{\"entries\": %zu, \"building_seconds\": %.6f, \"alive_seconds\": %.6f, \"dead_seconds\": %.6f}\n",
        entries, building, alive, dead);
    return 0;
}
