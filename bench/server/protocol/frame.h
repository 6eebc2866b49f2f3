/* Finds where a request ends, as its bytes arrive. Allocates nothing, so the stream stays in step when
 * memory runs out. */
#ifndef KV_PROTOCOL_FRAME_H
#define KV_PROTOCOL_FRAME_H

#include "protocol/buffer.h"

enum {
    REQUEST_BYTES_MAX = 64 * 1024 * 1024,
    REQUEST_ARGUMENTS_MAX = 1024 * 1024,
    LINE_BYTES_MAX = 64 * 1024
};

typedef enum { FRAME_START, FRAME_HEADER, FRAME_BODY, FRAME_BODY_END, FRAME_WHOLE, FRAME_BAD } frame_state;

/* All zeros before the first byte of a request. */
typedef struct {
    frame_state state;
    bool is_inline;        /* a line of words, not an array of strings */
    size_t scanned;        /* bytes of this request at the front of the input */
    size_t discarded;      /* bytes of it that there was no memory to keep */
    size_t argument_count; /* of an array */
    size_t arguments_seen;
    size_t body_left;
    char problem[48]; /* in FRAME_BAD */
} frame;

/* Goes on from where the last call stopped, as far as the input allows. */
void frame_scan(frame *current, const buffer *input);
/* Drops what has been scanned from the input. The request can then only be refused. */
void frame_discard(frame *current, buffer *input);

#endif
