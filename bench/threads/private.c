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

typedef struct {
    header *headers;
    char *body;
    size_t body_length;
} request;

static header *header_new(void *owner, uint64_t seed, dice *random) {
    header *const made = peer_new(sizeof *made, owner);
    made->next = NULL;
    made->name_length = dice_between(random, 8, 32);
    made->name = peer_new_text(made->name_length, made, seed);
    made->value_length = dice_between(random, 16, 80);
    made->value = peer_new_text(made->value_length, made, seed);
    return made;
}

static uint64_t serve(uint64_t id) {
    dice random = dice_of_operation(id);
    request *const served = peer_new(sizeof *served, NULL);
    header *last = served->headers = header_new(served, id, &random);
    for (size_t position = 1; position < HEADERS; position++) {
        last = last->next = header_new(last, id + position, &random);
    }
    served->body_length = dice_between(&random, 256, 1024);
    served->body = peer_new_text(served->body_length, served, id);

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
