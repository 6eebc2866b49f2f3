/* Immutable data: each operation copies one of 64 vectors 20 times, changing a slot each time, and keeps the
 * last. The vectors point into a pool of old strings. */
#include "peer.h"

enum {
    STRINGS = 5000,
    STRING_LENGTH = 24,
    VECTORS = 64,
    LENGTH_MIN = 20,
    LENGTH_MAX = 500,
    COPIES = 20,
    OPERATIONS = 25000
};

typedef struct {
    size_t length;
    void *items[];
} vector;
PEER_TYPE_WITH_TAIL(vector, items);

static vector *vector_new(size_t length) {
    vector *const made = PEER_NEW_FOR_COPY(vector, length);
    made->length = length;
    return made;
}

static vector *vector_with(const vector *original, size_t index, void *item) {
    vector *const copy = vector_new(original->length);
    PEER_COPY(copy->items, original->items, original->length);
    PEER_ASSIGN(&copy->items[index], item);
    return copy;
}

outcome workload_run(meter *run) {
    peer_start();
    dice random = {0};
    const size_t string_count = meter_scaled(run, STRINGS);
    void **const strings = peer_new_table(string_count, PEER_ROOT);
    for (size_t i = 0; i < string_count; i++) {
        operation_begin();
        PEER_ASSIGN(&strings[i], peer_new_text(STRING_LENGTH, NULL, i));
        operation_end(run);
    }
    void **const vectors = peer_new_table(VECTORS, PEER_ROOT);
    for (size_t i = 0; i < VECTORS; i++) {
        operation_begin();
        vector *const first = vector_new(dice_between(&random, LENGTH_MIN, LENGTH_MAX));
        for (size_t slot = 0; slot < first->length; slot++) {
            PEER_COPY(&first->items[slot], &strings[dice_below(&random, string_count)], 1);
        }
        PEER_ASSIGN(&vectors[i], first);
        operation_end(run);
    }

    outcome result = {.live_objects = string_count + VECTORS};
    for (size_t left = meter_scaled(run, OPERATIONS); left > 0; left--) {
        operation_begin();
        void **const slot = &vectors[dice_below(&random, VECTORS)];
        vector *latest = *slot;
        for (size_t turn = 0; turn < COPIES; turn++) {
            const size_t index = dice_below(&random, latest->length);
            vector *const copy = vector_with(latest, index, strings[dice_below(&random, string_count)]);
            result.checksum = checksum_add(result.checksum, text_digest(latest->items[index], STRING_LENGTH));
            peer_free(latest);
            latest = copy;
        }
        PEER_ASSIGN(slot, latest);
        operation_end(run);
    }
    meter_stop(run);
    return result;
}
