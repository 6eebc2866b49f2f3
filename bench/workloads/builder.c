/* Parsers and serialisers: each request makes 10 to 70 short strings, and adds each to a vector and to a
 * text. Both grow by doubling. */
#include "peer.h"

enum {
    REQUESTS = 1000000,
    STRINGS_MIN = 10,
    STRINGS_MAX = 70,
    LENGTH_MIN = 4,
    LENGTH_MAX = 40,
    FIRST_BYTES = 32
};

typedef struct {
    char *bytes;
    size_t length;
    size_t capacity;
} text;

typedef struct {
    char **strings;
    size_t count;
    size_t capacity;
} vector;

static void text_append(text *whole, const char *part, size_t length) {
    while (whole->length + length > whole->capacity) {
        whole->capacity *= 2;
        whole->bytes = peer_resize(whole->bytes, whole->capacity);
    }
    memcpy(whole->bytes + whole->length, part, length);
    whole->length += length;
}

static const char *vector_add_string(vector *all, size_t length, uint64_t seed) {
    if (all->count == all->capacity) {
        all->capacity *= 2;
        all->strings = peer_resize(all->strings, all->capacity * sizeof(char *));
    }
    return all->strings[all->count++] = peer_new_text(length, all->strings, seed);
}

static uint64_t serve_request(dice *random) {
    text whole = {.bytes = peer_new_bytes(FIRST_BYTES, NULL), .capacity = FIRST_BYTES};
    vector all = {.strings = peer_new(FIRST_BYTES, NULL), .capacity = FIRST_BYTES / sizeof(char *)};
    for (size_t left = dice_between(random, STRINGS_MIN, STRINGS_MAX); left > 0; left--) {
        const size_t length = dice_between(random, LENGTH_MIN, LENGTH_MAX);
        text_append(&whole, vector_add_string(&all, length, left), length);
    }
    uint64_t digest = text_digest(whole.bytes, whole.length);
    for (size_t i = 0; i < all.count; i++) {
        digest = checksum_add(digest, (uint64_t)all.strings[i][0]);
        peer_free(all.strings[i]);
    }
    peer_free(all.strings);
    peer_free(whole.bytes);
    return digest;
}

outcome workload_run(meter *run) {
    peer_start();
    dice random = {0};
    meter_skip(run);

    outcome result = {.live_objects = STRINGS_MAX + 2};
    for (size_t left = meter_scaled(run, REQUESTS); left > 0; left--) {
        operation_begin();
        result.checksum = checksum_add(result.checksum, serve_request(&random));
        operation_end(run);
    }
    meter_stop(run);
    return result;
}
