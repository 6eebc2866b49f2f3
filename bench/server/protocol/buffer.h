/* A queue of bytes that grows with gc_realloc. */
#ifndef KV_PROTOCOL_BUFFER_H
#define KV_PROTOCOL_BUFFER_H

#include "protocol/slice.h"

/* A buffer never has less capacity than this, so small requests and replies need no new memory. */
enum { BUFFER_MINIMUM = 16 * 1024 };

typedef struct {   /* gengc: plain */
    char *storage; /* linked from the object that contains this buffer */
    size_t capacity;
    size_t start;
    size_t length;
    size_t promised; /* to later appends: every reservation leaves this much more room */
    bool is_resp3;   /* the version of the protocol that replies are written in */
    bool failed;     /* an append found no memory; later ones do nothing until buffer_truncate */
} buffer;

bool buffer_init(buffer *queue, void *owner);
/* Makes room for `wanted` more bytes. May move the contents, even if it fails. */
bool buffer_reserve(buffer *queue, size_t wanted);
void buffer_append(buffer *queue, slice text);
/* Removes bytes from the front. */
void buffer_consume(buffer *queue, size_t count);
/* Removes bytes from the back, and clears `failed`. */
void buffer_truncate(buffer *queue, size_t length);

static inline char *buffer_front(const buffer *queue) {
    return queue->storage + queue->start;
}

static inline char *buffer_back(const buffer *queue) {
    return buffer_front(queue) + queue->length;
}

static inline size_t buffer_room(const buffer *queue) {
    return queue->capacity - queue->start - queue->length;
}

#endif
