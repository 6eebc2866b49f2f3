/* A Redis module with the command WORK.ADD, which adds 1,000 items. Debian ships no header for modules, so
 * this asks for the three functions that it needs by name: a context starts with the function that looks them
 * up. */
#include "work.h"

typedef struct {
    int (*look_up)(const char *name, void *function);
} context;

typedef int (*command)(context *redis, void *arguments, int count);

static int (*reply_with_number)(context *redis, long long number);

static int add(context *redis, void *arguments, int count) {
    (void)arguments, (void)count;
    return reply_with_number(redis, work_add(1000));
}

int on_load(context *redis) __asm__("RedisModule_OnLoad");

int on_load(context *redis) {
    void (*name_module)(context *, const char *name, int version, int api_version) = 0;
    int (*add_command)(context *, const char *name, command, const char *flags, int first, int last,
                       int step) = 0;
    if (redis->look_up("RedisModule_SetModuleAttribs", (void *)&name_module) != 0 ||
        redis->look_up("RedisModule_CreateCommand", (void *)&add_command) != 0 ||
        redis->look_up("RedisModule_ReplyWithLongLong", (void *)&reply_with_number) != 0) {
        return 1;
    }
    name_module(redis, "work", 1, 1);
    return add_command(redis, "work.add", add, "", 0, 0, 0);
}
