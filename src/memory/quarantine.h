/* Delays the reuse of dead objects' memory under `stress` or a sanitizer, so that a stale pointer finds its
 * object dead rather than replaced by a new one. */
#ifndef GENGC_MEMORY_QUARANTINE_H
#define GENGC_MEMORY_QUARANTINE_H

#include "memory/space.h"

enum { QUARANTINE_LENGTH = 1024 };

typedef struct {
    void *memory;
    size_t size; /* 0 for a node's cell */
} quarantined;

typedef struct {
    space_state *space;
    bool is_on;
    size_t first;
    size_t count;
    size_t bytes;
    quarantined ring[QUARANTINE_LENGTH];
} quarantine_state;

/* `quarantine` is all zeros. */
void quarantine_init(quarantine_state *quarantine, space_state *space);
void quarantine_turn(quarantine_state *quarantine, bool on);

/* Takes raw memory, or with size 0 a node's cell, and frees the oldest if it has too much. */
void quarantine_add(quarantine_state *quarantine, void *freed, size_t size);
void quarantine_drain(quarantine_state *quarantine);

#endif
