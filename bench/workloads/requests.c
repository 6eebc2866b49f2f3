/* A request server: short-lived requests beside a table of sessions that slowly turns over. */
#include "sessions.h"

enum { SESSIONS = 400000, REQUESTS = 5000000, HEADERS = 8, REQUESTS_PER_REPLACEMENT = 8 };

typedef struct header {
    struct header *next;
    char *name;
    char *value;
    size_t name_length;
    size_t value_length;
    size_t position;
} header;
PEER_TYPE(header, next, name, value);

typedef struct {
    header *headers;
    char *body;
    session *client;
    size_t body_length;
    uint64_t id;
    char state[88];
} request;
PEER_TYPE(request, headers, body, client);

_Static_assert(sizeof(header) == 48 && sizeof(request) == 128, "the workload defines these sizes");

static header *header_fill(header *made, size_t position, uint64_t seed, dice *random) {
    PEER_CLEAR(made);
    made->position = position;
    made->name_length = dice_between(random, 8, 32);
    PEER_TEXT_IN(made, name, made->name_length, seed);
    made->value_length = dice_between(random, 16, 80);
    PEER_TEXT_IN(made, value, made->value_length, seed);
    return made;
}

static request *request_new(uint64_t id, session *client, dice *random) {
    request *const made = PEER_NEW(request, NULL);
    PEER_CLEAR(made);
    made->id = id;
    header *last = header_fill(PEER_NEW_IN(made, headers, header), 0, id, random);
    for (size_t position = 1; position < HEADERS; position++) {
        last = header_fill(PEER_NEW_IN(last, next, header), position, id + position, random);
    }
    made->body_length = dice_between(random, 256, 1024);
    PEER_TEXT_IN(made, body, made->body_length, id);
    PEER_STORE(made, client, client);
    return made;
}

static uint64_t request_digest(const request *served) {
    uint64_t digest = served->client->id + text_digest(served->body, served->body_length);
    for (const header *line = served->headers; line != NULL; line = line->next) {
        digest += text_digest(line->name, line->name_length) + text_digest(line->value, line->value_length);
    }
    return digest;
}

static void request_free(request *served) {
    header *line = served->headers;
    while (line != NULL) {
        header *const next = line->next;
        peer_free(line->name);
        peer_free(line->value);
        peer_free(line);
        line = next;
    }
    peer_free(served->body);
    peer_free(served);
}

outcome workload_run(meter *run) {
    peer_start();
    const size_t sessions = meter_scaled(run, SESSIONS);
    const size_t requests = meter_scaled(run, REQUESTS);
    session **const table = peer_new_table(sessions, PEER_ROOT);
    dice random = {0};
    meter_skip(run);

    for (size_t slot = 0; slot < sessions; slot++) {
        operation_begin();
        sessions_put(table, slot, slot, &random);
        operation_end(run);
    }
    uint64_t checksum = 0;
    for (uint64_t id = 0; id < requests; id++) {
        operation_begin();
        request *const served = request_new(id, table[dice_below(&random, sessions)], &random);
        checksum = checksum_add(checksum, request_digest(served));
        if (PEER_FREES) {
            request_free(served);
        }
        if (id % REQUESTS_PER_REPLACEMENT == 0) {
            sessions_put(table, dice_below(&random, sessions), sessions + id, &random);
        }
        operation_end(run);
    }
    meter_stop(run);
    return (outcome){.checksum = checksum_add(checksum, sessions_checksum(table, sessions)),
                     .live_objects = sessions * OBJECTS_PER_SESSION};
}
