/* Finds a command by name and checks its number of arguments. */
#include "commands/commands.h"

#include <pthread.h>
#include <stdio.h>

enum { QUOTED_MAX = 128 };

static void command_echo(const call *command) {
    reply_bulk(command->out, command->arguments[1]);
}

static void command_ping(const call *command) {
    if (command->count == 1) {
        reply_status(command->out, "PONG");
    } else {
        command_echo(command);
    }
}

/* With several threads, commands run one at a time, but for GET and those that use no key. */
static pthread_mutex_t store_lock = PTHREAD_MUTEX_INITIALIZER;

static void run_alone(void (*run)(const call *command), const call *command) {
    const bool locks =
        command->keys->has_readers && run != command_get && run != command_ping && run != command_echo;
    if (locks) {
        pthread_mutex_lock(&store_lock);
    }
    run(command);
    if (locks) {
        pthread_mutex_unlock(&store_lock);
    }
}

/* The counts include the name. */
static const struct {
    const char *name;
    size_t fewest;
    size_t most;
    void (*run)(const call *command);
} commands[] = {
    {"get", 2, 2, command_get},
    {"set", 3, SIZE_MAX, command_set},
    {"mset", 3, SIZE_MAX, command_mset},
    {"incr", 2, 2, command_incr},
    {"del", 2, SIZE_MAX, command_del},
    {"hset", 4, SIZE_MAX, command_hset},
    {"hget", 3, 3, command_hget},
    {"sadd", 3, SIZE_MAX, command_sadd},
    {"lpush", 3, SIZE_MAX, command_lpush},
    {"rpush", 3, SIZE_MAX, command_rpush},
    {"lpop", 2, 3, command_lpop},
    {"rpop", 2, 3, command_rpop},
    {"lrange", 4, 4, command_lrange},
    {"ping", 1, 2, command_ping},
    {"echo", 2, 2, command_echo},
    {"dbsize", 1, 1, command_dbsize},
    {"flushall", 1, SIZE_MAX, command_flushall},
    {"config", 2, SIZE_MAX, command_config},
    {"info", 1, SIZE_MAX, command_info},
    {"metrics", 1, 1, command_metrics},
    {"gc", 2, 3, command_gc},
};

int quoted_length(slice text) {
    return text.length < QUOTED_MAX ? (int)text.length : QUOTED_MAX;
}

void command_wrong_count(const call *command, const char *name) {
    reply_error(command->out, "ERR wrong number of arguments for '%s' command", name);
}

static void reply_unknown(const call *command) {
    char quoted[QUOTED_MAX + sizeof "'' "] = "";
    int used = 0;
    for (size_t i = 1; i < command->count && used < QUOTED_MAX; i++) {
        const int length = quoted_length(command->arguments[i]);
        used +=
            snprintf(quoted + used, sizeof quoted - (size_t)used, "'%.*s' ",
                     length < QUOTED_MAX - used ? length : QUOTED_MAX - used, command->arguments[i].bytes);
    }
    const slice name = command->arguments[0];
    reply_error(command->out, "ERR unknown command '%.*s', with args beginning with: %s", quoted_length(name),
                name.bytes, quoted);
}

void command_run(const call *command) {
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (slice_is(command->arguments[0], commands[i].name)) {
            if (command->count < commands[i].fewest || command->count > commands[i].most) {
                command_wrong_count(command, commands[i].name);
            } else {
                run_alone(commands[i].run, command);
            }
            return;
        }
    }
    reply_unknown(command);
}
