/* The commands. Each runs in the scope of its request and writes one reply. One that runs out of memory
 * calls reply_no_memory and changes nothing. */
#ifndef KV_COMMANDS_COMMANDS_H
#define KV_COMMANDS_COMMANDS_H

#include "protocol/reply.h"
#include "store/table.h"

typedef struct {
    table *keys;
    const slice *arguments; /* the first is the command's name */
    size_t count;
    buffer *out;
    bool has_store; /* no other thread can change the keys meanwhile */
} call;

#define NOT_AN_INTEGER "ERR value is not an integer or out of range"

/* dispatch.c */
void command_run(const call *command);
/* Whether command_run knows the name, and takes that many arguments. If not, it has replied. */
bool command_is_valid(const call *command);
/* No other thread sees or changes the keys between these two. */
void store_begin_transaction(table *keys);
void store_end_transaction(table *keys);
/* Drops keys of about that many bytes. */
void store_evict(table *keys, size_t bytes);
void command_wrong_count(const call *command, const char *name);
/* For "%.*s": how much of a client's text an error quotes. */
int quoted_length(slice text);

/* data.c */
void command_get(const call *command);
void command_set(const call *command);
void command_mset(const call *command);
void command_incr(const call *command);
void command_incrby(const call *command);
void command_del(const call *command);
void command_dbsize(const call *command);
void command_flushall(const call *command);
void command_hset(const call *command);
void command_hget(const call *command);
void command_sadd(const call *command);
void command_lpush(const call *command);
void command_rpush(const call *command);
void command_lpop(const call *command);
void command_rpop(const call *command);
void command_lrange(const call *command);

/* handshake.c */
void command_hello(const call *command);
void command_client(const call *command);
void command_select(const call *command);

/* config.c */
void command_config(const call *command);

/* inspect.c */
void command_info(const call *command);
void command_metrics(const call *command);
void command_gc(const call *command);
/* Answers the first line of an HTTP request, and returns false if the call is not one. */
bool command_http(const call *command);

#endif
