/* Runs one check for many sizes, each on a fresh heap. */
#ifndef GENGC_TESTS_SWEEP_H
#define GENGC_TESTS_SWEEP_H

#include "support/heap_test.h"

/* From `least` to `most` by a factor of about `step`, and just past each edge between two kinds of payload.
 */
void sweep_sizes(const char *options, size_t least, size_t most, double step, void (*check)(size_t size));

/* What the process has gained since that heap was made. */
size_t gained_bytes(void);
size_t gained_at_peak(void);

/* An object with all its bytes written, or NULL. */
void *written_object(size_t size, void *parent);

#endif
