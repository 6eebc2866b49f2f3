/* I/O: each read takes a buffer of 8 to 128 KiB and 16 KiB of scratch, and writes up to 4 KiB. The buffer
 * replaces the last one of its connection. */
#include "peer.h"

enum {
    CONNECTIONS = 2000,
    READS = 1500000,
    BUFFER_MIN = 8 << 10,
    BUFFER_MAX = 128 << 10,
    SCRATCH = 16 << 10,
    READ_MAX = 4 << 10,
    HEAD_MAX = 256
};

typedef struct {
    char *buffer;
    size_t length;
} connection;

static uint64_t serve_read(connection *client, dice *random, uint64_t seed) {
    char *const buffer = peer_new_bytes(dice_between(random, BUFFER_MIN, BUFFER_MAX), NULL);
    char *const scratch = peer_new_bytes(SCRATCH, NULL);
    const size_t length = dice_between(random, 1, READ_MAX);
    const size_t head = length < HEAD_MAX ? length : HEAD_MAX;
    memcpy(scratch, text_fill(buffer, length, seed), head);
    const uint64_t digest =
        text_digest(scratch, head) + (client->buffer ? text_digest(client->buffer, client->length) : 0);
    peer_free(client->buffer);
    PEER_STORE(client, buffer, buffer);
    client->length = length;
    peer_free(scratch);
    return digest;
}

outcome workload_run(meter *run) {
    peer_start();
    const size_t count = meter_scaled(run, CONNECTIONS);
    connection **const clients = peer_new_table(count, PEER_ROOT);
    for (size_t i = 0; i < count; i++) {
        clients[i] = peer_new(sizeof(connection), clients);
        *clients[i] = (connection){0};
    }
    dice random = {0};
    meter_skip(run);

    outcome result = {.live_objects = 2 * count};
    for (size_t left = meter_scaled(run, READS); left > 0; left--) {
        operation_begin();
        connection *const client = clients[dice_below(&random, count)];
        result.checksum = checksum_add(result.checksum, serve_read(client, &random, left));
        operation_end(run);
    }
    meter_stop(run);
    return result;
}
