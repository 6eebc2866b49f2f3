/* Why a collection runs. */
#ifndef GENGC_SCHEDULE_CAUSE_H
#define GENGC_SCHEDULE_CAUSE_H

typedef enum {
    CAUSE_NONE,
    CAUSE_THRESHOLD,
    CAUSE_SCOPE_END,
    CAUSE_BACKLOG,
    CAUSE_EPOCH,
    CAUSE_LINKS,
    CAUSE_STALE,
    CAUSE_WEAK_READ,
    CAUSE_CYCLE,
    CAUSE_IDLE,
    CAUSE_REQUESTED,
    CAUSE_SOFT_LIMIT,
    CAUSE_HARD_LIMIT,
    CAUSE_OUT_OF_MEMORY,
    CAUSE_STRESS,
    CAUSE_GC_STEP,
    CAUSE_GC_COLLECT,
    CAUSE_GC_COLLECT_MINOR,
    CAUSE_GC_FREEZE
} cause;

/* As the log prints it. */
static inline const char *cause_name(cause why) {
    static const char *const names[] = {
        [CAUSE_THRESHOLD] = "threshold",   [CAUSE_SCOPE_END] = "scope end",
        [CAUSE_BACKLOG] = "backlog",       [CAUSE_LINKS] = "links",
        [CAUSE_STALE] = "stale",           [CAUSE_WEAK_READ] = "weak read",
        [CAUSE_CYCLE] = "cycle",           [CAUSE_IDLE] = "idle",
        [CAUSE_REQUESTED] = "requested",   [CAUSE_SOFT_LIMIT] = "soft limit",
        [CAUSE_HARD_LIMIT] = "hard limit", [CAUSE_OUT_OF_MEMORY] = "out of memory",
        [CAUSE_STRESS] = "stress",         [CAUSE_GC_STEP] = "gc_step",
        [CAUSE_GC_COLLECT] = "gc_collect", [CAUSE_GC_COLLECT_MINOR] = "gc_collect_minor",
        [CAUSE_GC_FREEZE] = "gc_freeze",   [CAUSE_EPOCH] = "epoch"};
    return names[why];
}

#endif
