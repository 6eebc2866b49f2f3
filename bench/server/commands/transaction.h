/* MULTI queues a client's commands, and EXEC runs them with no other client's in between. */
#ifndef KV_COMMANDS_TRANSACTION_H
#define KV_COMMANDS_TRANSACTION_H

#include "commands/commands.h"

typedef struct queued_command queued_command;

/* It lies in an object, which links the first command. All zeros while none is open. */
typedef struct {
    queued_command *first;
    queued_command *last; /* gengc: plain, as it is borrowed */
    size_t count;
    size_t bytes;
    bool is_open;
    bool is_spoiled; /* a command could not be queued, so EXEC will run none */
} transaction;

/* Answers MULTI, EXEC, DISCARD and any command while one is open. False for any other. */
bool transaction_take(transaction *current, const call *command);
/* For a request that failed before it got that far. */
void transaction_spoil(transaction *current);
void transaction_end(transaction *current);

#endif
