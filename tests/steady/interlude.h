/* Stretches in which a server makes many calls and allocates nothing, so that no collection can start. */
#ifndef GENGC_STEADY_INTERLUDE_H
#define GENGC_STEADY_INTERLUDE_H

#include "server.h"

enum { INTERLUDE_SLOTS = 4096 };

/* Each call replaces what one slot stands for. */
typedef struct {
    void *hub;
    gc_weak_map *map;
    void *slots[INTERLUDE_SLOTS];
} interludes;

void interludes_open(server *running, interludes *state);
void interlude_run(server *running, interludes *state);
void interludes_close(const server *running, interludes *state);

#endif
