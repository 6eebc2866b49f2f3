/* Writes replies in the Redis protocol (RESP2 or RESP3). */
#ifndef KV_PROTOCOL_REPLY_H
#define KV_PROTOCOL_REPLY_H

#include "protocol/buffer.h"

enum {
    /* No command starts without this room, so its success or its error can always be told. */
    SHORT_REPLY_ROOM = 2048,
    OUT_OF_MEMORY_ROOM = 64
};

void reply_status(buffer *out, const char *status);
/* Line ends in the message become spaces, so it may quote a client. */
void reply_error(buffer *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Marks the reply as failed, as a failed append does. The session replaces it with an OOM error. */
void reply_no_memory(buffer *out);
/* Puts that error in the place of all but the first `kept` bytes. It takes at most OUT_OF_MEMORY_ROOM. */
void reply_out_of_memory_from(buffer *out, size_t kept);
void reply_integer(buffer *out, int64_t number);
void reply_bulk(buffer *out, slice text);
void reply_null(buffer *out);
/* `count` replies must follow. */
void reply_array(buffer *out, size_t count);
/* `count` keys must follow, each with its value. */
void reply_map(buffer *out, size_t count);
void reply_null_array(buffer *out);

#endif
