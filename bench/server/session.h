/* One client's conversation, without its socket: bytes come in, requests run, replies go out. */
#ifndef KV_SESSION_H
#define KV_SESSION_H

#include "commands/transaction.h"
#include "protocol/frame.h"

typedef struct {
    table *keys;
    buffer input;
    buffer output;
    frame next_request;
    transaction queued;
    bool backlogged; /* requests wait in the input until the client has taken some replies */
    bool finished;   /* the last reply has been written, and further input is ignored */
} session;

/* Held by the current scope. NULL without memory. */
session *session_new(table *keys);
/* Readies a used session for another client. */
void session_reset(session *client);
/* Makes room at the back of the input. False: receive nothing until some output has been taken. */
bool session_make_room(session *client);
/* Runs the whole requests in the input, until enough replies wait. */
void session_run(session *client);

#endif
