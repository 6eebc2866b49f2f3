/* Fragmentation: each phase allocates 96 MiB in a band of sizes unlike the last, between 32 bytes and 1 MiB,
 * and then drops seven in eight of all blobs at random. The survivors pin memory that the next band cannot
 * use. */
#include "peer.h"

enum { PHASES = 25, PHASE_BYTES = 96 << 20, PHASE_BYTES_PER_SLOT = 128, BLOBS_PER_SURVIVOR = 8 };

typedef struct {
    size_t length;
    char text[];
} blob;

/* Sizes from 2^least_log2 to 2^most_log2, with every doubling as likely as any other. */
typedef struct {
    uint32_t least_log2;
    uint32_t most_log2;
} band;

static const band bands[] = {{5, 9}, {16, 20}, {9, 13}, {5, 20}, {13, 16}};

typedef struct {
    blob **slots;
    size_t count;
    size_t capacity;
} store;

static void store_fill(store *blobs, band sizes, size_t bytes, meter *run, dice *random) {
    for (size_t allocated = 0; allocated < bytes && blobs->count < blobs->capacity;) {
        operation_begin();
        const uint32_t least = 1U << dice_between(random, sizes.least_log2, sizes.most_log2 - 1);
        const size_t size = dice_between(random, least, 2 * least);
        blob *const made = peer_new_bytes(size, blobs->slots);
        made->length = size - sizeof *made;
        text_fill(made->text, made->length, run->operations);
        blobs->slots[blobs->count++] = made;
        allocated += size;
        operation_end(run);
    }
}

/* Returns a checksum of every blob, dropped or not. */
static uint64_t store_thin(store *blobs, meter *run, dice *random) {
    uint64_t checksum = 0;
    size_t kept = 0;
    for (size_t slot = 0; slot < blobs->count; slot++) {
        operation_begin();
        blob *const visited = blobs->slots[slot];
        checksum = checksum_add(checksum, text_digest(visited->text, visited->length));
        blobs->slots[slot] = NULL;
        if (dice_below(random, BLOBS_PER_SURVIVOR) == 0) {
            blobs->slots[kept++] = visited;
        } else {
            peer_link(blobs->slots, visited, NULL);
            peer_free(visited);
        }
        operation_end(run);
    }
    blobs->count = kept;
    return checksum;
}

outcome workload_run(meter *run) {
    peer_start();
    const size_t phase_bytes = meter_scaled(run, PHASE_BYTES);
    store blobs = {.capacity = meter_scaled(run, PHASE_BYTES / PHASE_BYTES_PER_SLOT)};
    blobs.slots = peer_new_table(blobs.capacity, PEER_ROOT);
    dice random = {0};
    meter_skip(run);

    outcome result = {0};
    for (size_t phase = 0; phase < PHASES; phase++) {
        store_fill(&blobs, bands[phase % (sizeof bands / sizeof *bands)], phase_bytes, run, &random);
        if (blobs.count > result.live_objects) {
            result.live_objects = blobs.count;
        }
        result.checksum = checksum_add(result.checksum, store_thin(&blobs, run, &random));
    }
    meter_stop(run);
    return result;
}
