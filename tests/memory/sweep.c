#include "sweep.h"

#include <string.h>

static size_t anonymous_before;
static size_t resident_before;
static size_t current_size;
static void (*current_check)(size_t size);

size_t gained_bytes(void) {
    const size_t now = anonymous_bytes();
    return now > anonymous_before ? now - anonymous_before : 0;
}

size_t gained_at_peak(void) {
    return peak_resident_bytes() - resident_before;
}

void *written_object(size_t size, void *parent) {
    void *const object = gc_malloc(size, parent, NULL);
    return object ? memset(object, 1, gc_size(object)) : NULL;
}

static void check_current_size(void) {
    /* Criterion shows this only if the test fails. */
    (void)fprintf(stderr, "size %zu\n", current_size);
    forget_peak();
    anonymous_before = anonymous_bytes();
    resident_before = resident_bytes();
    current_check(current_size);
}

void sweep_sizes(const char *options, size_t least, size_t most, double step, void (*check)(size_t size)) {
    static const size_t edges[] = {1025, 8192, 10241, 16384, 2 * MIB + 1, 4 * MIB};
    current_check = check;
    for (current_size = least; current_size <= most; current_size = (size_t)((double)current_size * step)) {
        run_once(options, check_current_size);
    }
    for (size_t i = 0; i < sizeof edges / sizeof *edges; i++) {
        current_size = edges[i];
        if (current_size > least && current_size < most) {
            run_once(options, check_current_size);
        }
    }
}
