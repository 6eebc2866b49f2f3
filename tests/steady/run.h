/* The life of one generated server. */
#ifndef GENGC_STEADY_RUN_H
#define GENGC_STEADY_RUN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Prints a line of figures, or what went wrong, in which case it ends the process. */
void run_server(uint64_t seed, size_t scale, bool may_have_buffers, bool uses_types);

/* Servers with real threads. `scale` multiplies the items that pass, or the limit. */
void run_pipeline(uint64_t seed, size_t scale, bool uses_types);
void run_cache(uint64_t seed, size_t scale, bool uses_types);

#endif
