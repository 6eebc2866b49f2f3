#include "session.h"

#include "protocol/request.h"
#include "store/eviction.h"
#include <gengc/gc.h>

enum {
    RECEIVE_ROOM = 4096,
    OUTPUT_BACKLOG = 64 * 1024,
    /* While eviction is due, a request drops a few times what it can have stored. */
    EVICTED_PER_REQUEST = 256,
    EVICTED_PER_BYTE = 4,
};

session *session_new(table *keys) {
    session *const client = gc_new(session);
    if (client == NULL || !buffer_init(&client->input, client) || !buffer_init(&client->output, client)) {
        return NULL;
    }
    gc_store(client, keys, keys);
    return client;
}

void session_reset(session *client) {
    GC_SCOPE;
    transaction_end(&client->queued);
    buffer_consume(&client->input, client->input.length);
    buffer_consume(&client->output, client->output.length);
    client->output.is_resp3 = false;
    /* gengc: plain, as the links stay the same. */
    *client = (session){.keys = client->keys, .input = client->input, .output = client->output};
}

bool session_make_room(session *client) {
    buffer *const input = &client->input;
    if (client->backlogged) {
        /* Some clients send a whole pipeline before they read, and would wait for ever if refused sooner. */
        return input->length < REQUEST_BYTES_MAX && buffer_reserve(input, RECEIVE_ROOM);
    }
    if (client->next_request.discarded > 0 ||
        (!buffer_reserve(input, RECEIVE_ROOM) && buffer_room(input) == 0)) {
        frame_discard(&client->next_request, input);
    }
    if (!buffer_reserve(input, 1)) {
        /* One line fills the buffer, so nothing could be discarded. */
        reply_out_of_memory_from(&client->output, client->output.length);
        buffer_consume(input, input->length);
        client->finished = true;
    }
    return true;
}

static void refuse(session *client, const char *problem) {
    reply_error(&client->output, "ERR Protocol error: %s", problem);
    client->finished = true;
}

static void execute(session *client, const request *parsed) {
    const call command = {client->keys, parsed->arguments, parsed->count, &client->output,
                          .has_store = false};
    if (slice_is(parsed->arguments[0], "quit")) {
        reply_status(&client->output, "OK");
        client->finished = true;
    } else if (client->next_request.is_inline && command_http(&command)) {
        client->finished = true;
    } else if (!transaction_take(&client->queued, &command)) {
        command_run(&command);
    }
}

static void answer(session *client) {
    /* What the request allocates and does not link into the keys is garbage once this function returns. */
    GC_SCOPE;
    const size_t earlier_replies = client->output.length;
    request parsed;
    const request_status status = request_parse(&parsed, &client->next_request, &client->input);
    if (status == REQUEST_BAD_QUOTES) {
        refuse(client, "unbalanced quotes in request");
    } else if (status == REQUEST_OK && parsed.count > 0) {
        execute(client, &parsed);
    }
    if (status == REQUEST_NO_MEMORY || client->output.failed) {
        reply_out_of_memory_from(&client->output, earlier_replies);
        transaction_spoil(&client->queued);
    }
    /* GET stores nothing, and is to take no lock. */
    if (eviction_is_due() && status == REQUEST_OK && parsed.count > 0 &&
        !slice_is(parsed.arguments[0], "get")) {
        store_evict(client->keys, EVICTED_PER_REQUEST + EVICTED_PER_BYTE * client->next_request.scanned);
    }
}

void session_run(session *client) {
    frame *const next = &client->next_request;
    while (!client->finished) {
        client->backlogged =
            client->output.length >= OUTPUT_BACKLOG || !buffer_reserve(&client->output, SHORT_REPLY_ROOM);
        if (client->backlogged) {
            return;
        }
        frame_scan(next, &client->input);
        if (next->state == FRAME_BAD) {
            refuse(client, next->problem);
        } else if (next->state == FRAME_WHOLE) {
            answer(client);
            buffer_consume(&client->input, next->scanned);
            *next = (frame){0};
        } else {
            return;
        }
    }
    buffer_consume(&client->input, client->input.length);
}
