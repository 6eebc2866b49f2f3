/* Delays the reuse of dead objects' memory under `stress` or a sanitizer, so that a stale pointer finds its
 * object dead rather than replaced by a new one. */
#ifndef GENGC_MEMORY_QUARANTINE_H
#define GENGC_MEMORY_QUARANTINE_H

#include "memory/space.h"

enum { QUARANTINE_LENGTH = 1024 };

typedef struct {
    space_state *space;
    bool is_on;
    size_t first;
    size_t count;
    size_t bytes;
    extent ring[QUARANTINE_LENGTH];
} quarantine_state;

/* `quarantine` is all zeros. */
void quarantine_init(quarantine_state *quarantine, space_state *space);
void quarantine_turn(quarantine_state *quarantine, bool on);

/* Takes a piece, or with a capacity of 0 a cell, and frees the oldest if it has too much. */
void quarantine_add(quarantine_state *quarantine, extent freed);
void quarantine_drain(quarantine_state *quarantine);

#endif
