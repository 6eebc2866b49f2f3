/* Each thread serves requests of 50 short-lived objects, and shares nothing. */
#include "shared_peer.h"
#include "team.h"

enum { HEADERS = 16 };

const uint64_t team_operations = 4000000;

typedef struct header {
    struct header *next;
    char *name;
    char *value;
    size_t name_length;
    size_t value_length;
} header;
PEER_TYPE(header, next, name, value);

typedef struct {
    header *headers;
    char *body;
    size_t body_length;
} request;
PEER_TYPE(request, headers, body);

static header *header_fill(header *made, uint64_t seed, dice *random) {
    PEER_START_EMPTY(&made->next);
    made->name_length = dice_between(random, 8, 32);
    PEER_TEXT_IN(made, name, made->name_length, seed);
    made->value_length = dice_between(random, 16, 80);
    PEER_TEXT_IN(made, value, made->value_length, seed);
    return made;
}

static uint64_t serve(uint64_t id) {
    dice random = dice_of_operation(id);
    request *const served = PEER_NEW(request, NULL);
    header *last = header_fill(PEER_NEW_IN(served, headers, header), id, &random);
    for (size_t position = 1; position < HEADERS; position++) {
        last = header_fill(PEER_NEW_IN(last, next, header), id + position, &random);
    }
    served->body_length = dice_between(&random, 256, 1024);
    PEER_TEXT_IN(served, body, served->body_length, id);

    uint64_t digest = text_digest(served->body, served->body_length);
    for (header *line = served->headers, *next = NULL; line != NULL; line = next) {
        digest += text_digest(line->name, line->name_length) + text_digest(line->value, line->value_length);
        next = line->next;
        peer_free(line->name);
        peer_free(line->value);
        peer_free(line);
    }
    peer_free(served->body);
    peer_free(served);
    return digest;
}

void team_prepare(size_t threads) {
    (void)threads;
}

uint64_t team_work(team_part part) {
    uint64_t sum = 0;
    for (uint64_t id = part.first; id < part.end; id++) {
        request_begin();
        sum += serve(id);
        request_end();
    }
    return sum;
}
