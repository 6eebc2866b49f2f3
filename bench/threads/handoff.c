/* Producers pass messages of 10 objects to consumers through a queue under a mutex, 16 at a time. The threads
 * with even numbers produce, each its own operations and those of the next thread. */
#include "shared_peer.h"
#include "team.h"

enum { FIELDS = 4, BATCH = 16, QUEUED_MAX = 64 * BATCH };

const uint64_t team_operations = 2000000;

typedef struct field {
    struct field *next;
    char *text;
    size_t length;
} field;
PEER_TYPE(field, next, text);

typedef struct message {
    struct message *next;
    field *fields;
    char *body;
    size_t length;
} message;
PEER_TYPE(message, next, fields, body);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_room = PTHREAD_COND_INITIALIZER;
static pthread_cond_t has_batch = PTHREAD_COND_INITIALIZER;
static message **ring; /* each slot has a chain of messages */
static size_t added, taken, producers;

static field *field_fill(field *part, uint64_t seed, dice *random) {
    part->length = dice_between(random, 8, 48);
    PEER_TEXT_IN(part, text, part->length, seed);
    return part;
}

static message *message_new(uint64_t id, message *next) {
    dice random = dice_of_operation(id);
    message *const made = PEER_NEW(message, NULL);
    made->length = dice_between(&random, 32, 256);
    PEER_TEXT_IN(made, body, made->length, id);
    PEER_LINK_IN(made, next, next);
    field *last = field_fill(PEER_NEW_IN(made, fields, field), id, &random);
    for (size_t i = 1; i < FIELDS; i++) {
        last = field_fill(PEER_NEW_IN(last, next, field), id + i, &random);
    }
    PEER_START_EMPTY(&last->next);
    return made;
}

static uint64_t message_consume(message *received) {
    uint64_t digest = text_digest(received->body, received->length);
    for (field *part = received->fields, *next = NULL; part != NULL; part = next) {
        digest += text_digest(part->text, part->length);
        next = part->next;
        peer_free(part->text);
        peer_free(part);
    }
    peer_free(received->body);
    peer_free(received);
    return digest;
}

static void produce(uint64_t first, uint64_t end) {
    for (uint64_t id = first; id < end;) {
        request_begin();
        message *batch = NULL;
        for (size_t i = 0; i < BATCH && id < end; i++) {
            batch = message_new(id++, batch);
        }
        pthread_mutex_lock(&lock);
        while (added - taken == QUEUED_MAX / BATCH) {
            pthread_cond_wait(&has_room, &lock);
        }
        PEER_LINK_AT(ring, added % (QUEUED_MAX / BATCH), batch);
        added++;
        pthread_mutex_unlock(&lock);
        pthread_cond_signal(&has_batch);
        request_end();
    }
    pthread_mutex_lock(&lock);
    producers--;
    pthread_mutex_unlock(&lock);
    pthread_cond_broadcast(&has_batch);
}

/* NULL once there will be no more. */
static message *take_batch(void) {
    pthread_mutex_lock(&lock);
    while (added == taken && producers > 0) {
        pthread_cond_wait(&has_batch, &lock);
    }
    message *batch = NULL;
    if (added != taken) {
        message **const slot = &ring[taken++ % (QUEUED_MAX / BATCH)];
        batch = *slot;
        peer_unlink((void *)ring, batch);
        PEER_SET_EMPTY(slot);
    }
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&has_room);
    return batch;
}

static uint64_t consume(void) {
    uint64_t sum = 0;
    for (bool goes_on = true; goes_on;) {
        request_begin();
        message *next = take_batch();
        goes_on = next != NULL;
        while (next != NULL) {
            message *const received = next;
            next = received->next;
            sum += message_consume(received);
        }
        request_end();
    }
    return sum;
}

void team_prepare(size_t threads) {
    process_require(threads % 2 == 0, "handoff needs an even number of threads");
    producers = threads / 2;
    ring = peer_new_table(QUEUED_MAX / BATCH, PEER_ROOT);
}

uint64_t team_work(team_part part) {
    if (part.index % 2 == 1) {
        return consume();
    }
    produce(part.first, part.pair_end);
    return 0;
}
