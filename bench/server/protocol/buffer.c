#include "protocol/buffer.h"

#include <gengc/gc.h>
#include <string.h>

/* An empty buffer with more capacity than this gives it back. */
enum { BUFFER_IDLE_MAXIMUM = 256 * 1024 };

bool buffer_init(buffer *queue, void *owner) {
    *queue = (buffer){.capacity = BUFFER_MINIMUM};
    queue->storage = gc_label(gc_malloc(BUFFER_MINIMUM, owner, NULL), "buffer");
    return queue->storage != NULL;
}

static void resize(buffer *queue, size_t capacity) {
    /* The owner's link follows the object to its new address, so a plain assignment is right. */
    char *const storage = gc_realloc(queue->storage, capacity, NULL);
    if (storage != NULL) {
        queue->storage = storage;
        queue->capacity = capacity;
    }
}

bool buffer_reserve(buffer *queue, size_t wanted) {
    wanted += queue->promised;
    if (buffer_room(queue) >= wanted) {
        return true;
    }
    memmove(queue->storage, buffer_front(queue), queue->length);
    queue->start = 0;
    /* Leaving as much room as was moved keeps the cost of moving constant for each byte. */
    const size_t capacity = 2 * queue->length + wanted;
    if (capacity > queue->capacity) {
        resize(queue, capacity);
    }
    return buffer_room(queue) >= wanted;
}

void buffer_append(buffer *queue, slice text) {
    queue->failed = queue->failed || !buffer_reserve(queue, text.length);
    if (!queue->failed) {
        memcpy(buffer_back(queue), text.bytes, text.length);
        queue->length += text.length;
    }
}

void buffer_consume(buffer *queue, size_t count) {
    queue->start += count;
    queue->length -= count;
    if (queue->length == 0) {
        queue->start = 0;
        if (queue->capacity > BUFFER_IDLE_MAXIMUM) {
            resize(queue, BUFFER_MINIMUM);
        }
    }
}

void buffer_truncate(buffer *queue, size_t length) {
    queue->length = length;
    queue->failed = false;
}
