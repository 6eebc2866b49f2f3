/* What client libraries send unasked when they connect. The server has one database, and no use for a
 * client's name. */
#include "commands/commands.h"

#include <gengc/gc.h>

void command_select(const call *command) {
    int64_t index = 0;
    if (!slice_to_integer(command->arguments[1], &index)) {
        reply_error(command->out, NOT_AN_INTEGER);
    } else if (index != 0) {
        reply_error(command->out, "ERR DB index is out of range");
    } else {
        reply_status(command->out, "OK");
    }
}

void command_client(const call *command) {
    const slice action = command->arguments[1];
    const bool sets_name = slice_is(action, "setname");
    if (!sets_name && !slice_is(action, "setinfo")) {
        reply_error(command->out, "ERR unknown subcommand '%.*s'. CLIENT takes SETNAME or SETINFO.",
                    quoted_length(action), action.bytes);
    } else if (command->count != (sets_name ? 3 : 4)) {
        command_wrong_count(command, sets_name ? "client|setname" : "client|setinfo");
    } else {
        reply_status(command->out, "OK");
    }
}

static void reply_field(buffer *out, const char *name, const char *text) {
    reply_bulk(out, slice_of(name));
    reply_bulk(out, slice_of(text));
}

void command_hello(const call *command) {
    buffer *const out = command->out;
    int64_t protocol = out->is_resp3 ? 3 : 2;
    if (command->count > 1 && !slice_to_integer(command->arguments[1], &protocol)) {
        reply_error(out, "ERR Protocol version is not an integer or out of range");
    } else if (protocol != 2 && protocol != 3) {
        reply_error(out, "NOPROTO unsupported protocol version");
    } else if (command->count > 2 && !(command->count == 4 && slice_is(command->arguments[2], "setname"))) {
        reply_error(out, "ERR HELLO takes only SETNAME name: this server has no authentication");
    } else {
        out->is_resp3 = protocol == 3;
        reply_map(out, 6);
        reply_field(out, "server", "gengc-kv");
        reply_field(out, "version", gc_version());
        reply_bulk(out, slice_of("proto"));
        reply_integer(out, protocol);
        reply_field(out, "mode", "standalone");
        reply_field(out, "role", "master");
        reply_bulk(out, slice_of("modules"));
        reply_array(out, 0);
    }
}
