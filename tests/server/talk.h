/* Drives a session as a connection does, without a socket. */
#ifndef TESTS_SERVER_TALK_H
#define TESTS_SERVER_TALK_H

#include "session.h"
#include <stdio.h>
#include <string.h>

/* Sends the input in pieces of at most `piece` bytes, and writes all the replies to a stream. */
static inline void talk(session *client, slice input, size_t piece, FILE *replies) {
    while (input.length > 0 || client->backlogged) {
        if (session_make_room(client)) {
            const size_t room = buffer_room(&client->input) < piece ? buffer_room(&client->input) : piece;
            const size_t count = input.length < room ? input.length : room;
            buffer_append(&client->input, (slice){input.bytes, count});
            input = (slice){input.bytes + count, input.length - count};
        }
        session_run(client);
        fwrite(buffer_front(&client->output), 1, client->output.length, replies);
        buffer_consume(&client->output, client->output.length);
    }
}

#endif
