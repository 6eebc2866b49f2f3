/* How much is due and when, from options and counters alone. */
#ifndef GENGC_COLLECT_POLICY_H
#define GENGC_COLLECT_POLICY_H

#include "options/settings.h"

/* Percent thresholds never go below these, so that a small heap does not thrash. */
#define MINOR_FLOOR_BYTES ((size_t)64 << 10)
#define MAJOR_FLOOR_BYTES ((size_t)4 << 20)
/* A smaller old generation is not worth a major while it does not grow. */
#define STALE_FLOOR_BYTES ((size_t)16 << 20)

/* In bytes allocated since the last minor. From `at_scope_end` on, the end of a scope brings it forward. */
typedef struct {
    size_t at_scope_end;
    size_t forced;
} minor_thresholds;

/* A major does `work_per_byte` for each byte allocated, in a slice every `interval` bytes, and so ends within
 * `window` bytes. */
typedef struct {
    double work_per_byte;
    size_t interval;
    size_t window;
    size_t slice_max;
} major_pace;

bool policy_minor_is_auto(const settings *options);
minor_thresholds policy_minor(const settings *options, size_t heap_bytes);

bool policy_never_waits(const settings *options);
/* How much the old generation may grow before a major is due. `used` is all that the hard limit counts. */
size_t policy_major_growth(const settings *options, size_t live_bytes, size_t used);
/* The memory of links and weak entries at which a major is due, however few objects own them. */
size_t policy_side_bytes_due(size_t live_side_bytes, size_t major_growth);
/* The allocation after which a major looks for dead cycles in an old generation that has not grown. */
uint64_t policy_stale_after(size_t live_bytes, size_t major_growth, unsigned fruitless_majors);
major_pace policy_major_pace(const settings *options, size_t live_bytes, size_t used, size_t estimated_work);

/* The work that one kind of task may do in one pause, and the slice of gc_step. */
size_t policy_pause_work(const settings *options);
size_t policy_step_work(const settings *options);
/* The bytes that one pause may give back to the system. */
size_t policy_release_bytes(const settings *options);

/* Whether the soft limit calls for a major. The times run from the start of the last one. */
bool policy_presses(const settings *options, size_t used, uint64_t collecting_ns, uint64_t elapsed_ns);
bool policy_is_near_soft_limit(const settings *options, size_t bytes);

#endif
