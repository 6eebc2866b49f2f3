/* The worst case for generations: a deep FIFO, in which every message turns old and then dies. */
#include "peer.h"

enum { DEPTH = 500000, MESSAGES = 12000000 };

typedef struct message {
    struct message *next;
    char *body; /* its first byte is its length */
} message;
PEER_TYPE(message, next, body);

/* Linked from the root: the oldest message. The rest hang from it. */
typedef struct {
    message *oldest;
    message *newest;
} fifo;

static void fifo_push(fifo *queue, uint64_t id, dice *random) {
    message *const sent = queue->newest != NULL ? PEER_NEW_IN(queue->newest, next, message)
                                                : (queue->oldest = PEER_NEW(message, PEER_ROOT));
    PEER_CLEAR(sent);
    queue->newest = sent;
    const uint32_t length = dice_between(random, 32, 192);
    PEER_TEXT_IN(sent, body, length, id);
    sent->body[0] = (char)length;
}

static uint64_t message_digest(const message *received) {
    return text_digest(received->body + 1, (size_t)(unsigned char)received->body[0] - 1);
}

static uint64_t fifo_pop(fifo *queue) {
    message *const received = queue->oldest;
    process_require(received->next != NULL, "the queue ran empty");
    peer_link(PEER_ROOT, received, received->next);
    queue->oldest = received->next;
    const uint64_t digest = message_digest(received);
    /* Or one stray pointer to a dead message makes a conservative collector keep all later ones. */
    PEER_CUT_LOOSE(&received->next);
    peer_free(received->body);
    peer_free(received);
    return digest;
}

outcome workload_run(meter *run) {
    peer_start();
    const size_t depth = meter_scaled(run, DEPTH);
    const size_t messages = meter_scaled(run, MESSAGES);
    fifo queue = {0};
    dice random = {0};
    meter_skip(run);

    uint64_t checksum = 0;
    for (uint64_t id = 0; id < messages; id++) {
        operation_begin();
        fifo_push(&queue, id, &random);
        if (id >= depth) {
            checksum = checksum_add(checksum, fifo_pop(&queue));
        }
        operation_end(run);
    }
    meter_stop(run);
    for (const message *waiting = queue.oldest; waiting != NULL; waiting = waiting->next) {
        checksum = checksum_add(checksum, message_digest(waiting));
    }
    return (outcome){.checksum = checksum, .live_objects = 2 * depth};
}
