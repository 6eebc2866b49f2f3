/* Finds a command by name and checks its number of arguments. */
#include "commands/commands.h"

#include "store/eviction.h"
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

static void lock_store(const table *keys) {
    if (keys->has_readers) {
        pthread_mutex_lock(&store_lock);
    }
}

static void unlock_store(const table *keys) {
    if (keys->has_readers) {
        pthread_mutex_unlock(&store_lock);
    }
}

void store_begin_transaction(table *keys) {
    lock_store(keys);
    table_begin_change(keys);
}

void store_end_transaction(table *keys) {
    table_end_change(keys);
    unlock_store(keys);
}

void store_evict(table *keys, size_t bytes) {
    lock_store(keys);
    evict(keys, bytes);
    unlock_store(keys);
}

typedef void command_function(const call *command);

static void run_alone(command_function *run, const call *command) {
    if (command->has_store || run == command_get || run == command_ping || run == command_echo) {
        run(command);
        return;
    }
    call alone = *command;
    alone.has_store = true;
    lock_store(command->keys);
    run(&alone);
    unlock_store(command->keys);
}

/* The counts include the name. */
static const struct {
    const char *name;
    size_t fewest;
    size_t most;
    command_function *run;
} commands[] = {
    {"get", 2, 2, command_get},
    {"set", 3, SIZE_MAX, command_set},
    {"mset", 3, SIZE_MAX, command_mset},
    {"incr", 2, 2, command_incr},
    {"incrby", 3, 3, command_incrby},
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
    {"hello", 1, SIZE_MAX, command_hello},
    {"client", 2, SIZE_MAX, command_client},
    {"select", 2, 2, command_select},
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

/* NULL after a reply. */
static command_function *function_for(const call *command) {
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (slice_is(command->arguments[0], commands[i].name)) {
            if (command->count >= commands[i].fewest && command->count <= commands[i].most) {
                return commands[i].run;
            }
            command_wrong_count(command, commands[i].name);
            return NULL;
        }
    }
    reply_unknown(command);
    return NULL;
}

bool command_is_valid(const call *command) {
    return function_for(command) != NULL;
}

void command_run(const call *command) {
    command_function *const run = function_for(command);
    if (run != NULL) {
        run_alone(run, command);
    }
}
