#include "commands/transaction.h"

#include "protocol/frame.h"
#include <gengc/gc.h>
#include <string.h>

/* The bytes of the arguments follow in the same object. */
struct queued_command {
    queued_command *next;
    size_t count;
    slice arguments[];
};
GC_TYPE(queued_command, next);

void transaction_end(transaction *current) {
    gc_assign(&current->first, NULL);
    *current = (transaction){0}; /* gengc: plain */
}

void transaction_spoil(transaction *current) {
    if (current->is_open) {
        transaction_end(current);
        current->is_open = current->is_spoiled = true;
    }
}

static size_t queued_size(const call *command) {
    size_t size = sizeof(queued_command) + command->count * sizeof(slice);
    for (size_t i = 0; i < command->count; i++) {
        size += command->arguments[i].length;
    }
    return size;
}

static bool append(transaction *current, const call *command, size_t size) {
    queued_command *const copy = gc_make_with_bytes(queued_command, size - sizeof *copy);
    if (copy == NULL) {
        return false;
    }
    char *bytes = (char *)&copy->arguments[command->count];
    for (; copy->count < command->count; copy->count++) {
        const slice argument = command->arguments[copy->count];
        copy->arguments[copy->count] = (slice){bytes, argument.length};
        bytes = mempcpy(bytes, argument.bytes, argument.length);
    }
    gc_assign(current->last != NULL ? &current->last->next : &current->first, copy);
    current->last = copy;
    current->count++;
    current->bytes += size;
    return true;
}

static void enqueue(transaction *current, const call *command) {
    const size_t size = queued_size(command);
    if (!command_is_valid(command)) {
        transaction_spoil(current);
    } else if (current->bytes + size > REQUEST_BYTES_MAX) {
        reply_error(command->out, "ERR transaction larger than 64 MiB");
        transaction_spoil(current);
    } else if (current->is_spoiled || append(current, command, size)) {
        reply_status(command->out, "QUEUED");
    } else {
        reply_no_memory(command->out);
    }
}

/* A command that finds no memory changes nothing, and its reply is an error. The room for that is promised
 * to each command before the first runs. */
static void run_all(const transaction *current, const call *exec) {
    buffer *const out = exec->out;
    if (!buffer_reserve(out, SHORT_REPLY_ROOM + current->count * OUT_OF_MEMORY_ROOM)) {
        reply_no_memory(out);
        return;
    }
    reply_array(out, current->count);
    store_begin_transaction(exec->keys);
    size_t left = current->count;
    for (const queued_command *each = current->first; each != NULL; each = each->next) {
        const size_t earlier_replies = out->length;
        out->promised = --left * OUT_OF_MEMORY_ROOM;
        const bool has_room = buffer_reserve(out, SHORT_REPLY_ROOM);
        if (has_room) {
            command_run(&(call){exec->keys, each->arguments, each->count, out, .has_store = true});
        }
        if (!has_room || out->failed) {
            reply_out_of_memory_from(out, earlier_replies);
        }
    }
    store_end_transaction(exec->keys);
}

static void finish(transaction *current, const call *command, bool runs) {
    if (!current->is_open) {
        reply_error(command->out, "ERR %s without MULTI", runs ? "EXEC" : "DISCARD");
    } else if (!runs) {
        reply_status(command->out, "OK");
    } else if (current->is_spoiled) {
        reply_error(command->out, "EXECABORT Transaction discarded because of previous errors.");
    } else {
        run_all(current, command);
    }
    transaction_end(current);
}

bool transaction_take(transaction *current, const call *command) {
    const slice name = command->arguments[0];
    const bool opens = slice_is(name, "multi");
    const bool runs = slice_is(name, "exec");
    if (!opens && !runs && !slice_is(name, "discard")) {
        if (current->is_open) {
            enqueue(current, command);
        }
        return current->is_open;
    }
    if (command->count > 1) {
        command_wrong_count(command, opens ? "multi" : runs ? "exec" : "discard");
        transaction_spoil(current);
    } else if (!opens) {
        finish(current, command, runs);
    } else if (current->is_open) {
        reply_error(command->out, "ERR MULTI calls can not be nested");
    } else {
        current->is_open = true;
        reply_status(command->out, "OK");
    }
    return true;
}
