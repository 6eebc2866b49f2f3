/* Sleeping, and waking a thread that sleeps. Neither changes errno or can be cancelled.
 *
 * A bell is named by any address, which is never followed. So it may be rung after what it stands for has
 * been freed. Two addresses may share a bell, and then a sleeper wakes for nothing. */
#ifndef GENGC_BASE_BELL_H
#define GENGC_BASE_BELL_H

#include "base/clock.h"

typedef struct {
    uint32_t count;
} bell_rings;

/* A sleeper reads this first, then looks for work, and then waits. So no ring in between is lost. */
bell_rings bell_listen(const void *name);
/* With a negative timeout it waits for ever. */
void bell_wait(const void *name, bell_rings heard, int timeout_ms);
void bell_ring(const void *name);

/* Less than a second. It gives the core to a thread that the caller is waiting for. */
void doze(nanoseconds length);

#endif
