/* The values of a heap's options, and how text and numbers become them. Needs no heap and never allocates. */
#ifndef GENGC_OPTIONS_SETTINGS_H
#define GENGC_OPTIONS_SETTINGS_H

#include "options/value.h"

#include <gengc/gc.h>

/* The values of the option verify beyond off and on. */
enum { VERIFY_STRICT = 2, VERIFY_SURPLUS = 3 };

enum { OPTION_COUNT = GC_OPT_HUGE_PAGES + 1, HEAP_NAME_MAX = 127, REFUSAL_SIZE = 512 };

/* A limit that was given in percent: that was `bytes` when the machine allowed `whole`. Otherwise zeros. */
typedef struct {
    uint64_t bytes;
    uint64_t whole;
} memory_share;

typedef struct {
    int64_t value[OPTION_COUNT];  /* indexed by gc_option */
    char name[HEAP_NAME_MAX + 1]; /* empty until the user gives one */
    memory_share soft_share;
    memory_share hard_share;
    /* What the process's cgroup leaves this heap, or 0. It takes the place of soft_limit while no limit is
     * set, but only for collecting. */
    uint64_t implied_limit;
} settings;

/* Why a change was refused: the key, the value and what is allowed. */
typedef struct {
    char text[REFUSAL_SIZE];
} refusal;

settings settings_default(void);
bool settings_has(gc_option option);

/* Both change `target` only when they return true, and leave errno alone. */
bool settings_set(settings *target, gc_option option, int64_t value, refusal *why);
bool settings_parse(settings *target, const char *text, refusal *why);

static inline bool settings_have_share(const settings *source) {
    return source->soft_share.whole || source->hard_share.whole;
}

/* Works the limits in percent out anew, for a machine that now allows so much. */
void settings_follow_machine(settings *target, uint64_t allowed);

/* Writes text that settings_parse turns back into the same settings. Returns as snprintf does. */
size_t settings_format(const settings *source, char *text, size_t size);

#endif
