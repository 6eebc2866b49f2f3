/* One event loop: its clients, and the collector's share of it. Each runs on a thread of its own. */
#ifndef KV_LOOP_H
#define KV_LOOP_H

#include "store/table.h"

#include <gengc/gc.h>
#include <pthread.h>
#include <uv.h>

typedef struct { /* gengc: plain, as the root links the keys */
    uv_loop_t events;
    uv_async_t stopper;
    uv_prepare_t before_waiting;
    uv_timer_t collector_timer;
    int listener;
    table *keys;
    pthread_t thread;
} loop;

/* False without memory or descriptors. */
bool loop_init(loop *made, int listener, table *keys);
/* Serves on the calling thread until loop_stop. `is_ready` is called once it can. False if it never could. */
bool loop_run(loop *running, void (*is_ready)(void));
/* Any thread may call this. */
void loop_stop(loop *running);

#endif
