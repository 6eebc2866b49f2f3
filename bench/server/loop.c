#include "loop.h"

#include "commands/commands.h"
#include "connection.h"
#include "store/eviction.h"

enum { STEP_BUDGET_US = 200, EVICTED_PER_STEP = 32 * 1024 };

static void on_collector_due(uv_timer_t *timer) {
    const loop *const running = timer->data;
    if (eviction_is_owed()) {
        store_evict(running->keys, EVICTED_PER_STEP);
    }
    gc_step(STEP_BUDGET_US);
}

static void on_before_waiting(uv_prepare_t *prepare) {
    uv_timer_t *const timer = prepare->data;
    const int milliseconds = eviction_is_owed() ? 0 : gc_timeout();
    if (milliseconds < 0) {
        uv_timer_stop(timer);
    } else {
        uv_timer_start(timer, on_collector_due, (uint64_t)milliseconds, 0);
    }
}

static void on_stop(uv_async_t *stopper) {
    uv_stop(stopper->loop);
}

bool loop_init(loop *made, int listener, table *keys) {
    *made = (loop){.listener = listener, .keys = keys};
    if (uv_loop_init(&made->events) != 0 || uv_async_init(&made->events, &made->stopper, on_stop) != 0) {
        return false;
    }
    uv_timer_init(&made->events, &made->collector_timer);
    made->collector_timer.data = made;
    uv_prepare_init(&made->events, &made->before_waiting);
    made->before_waiting.data = &made->collector_timer;
    uv_prepare_start(&made->before_waiting, on_before_waiting);
    return true;
}

bool loop_run(loop *running, void (*is_ready)(void)) {
    if (!connections_start(&running->events, running->listener, running->keys)) {
        return false;
    }
    is_ready();
    uv_run(&running->events, UV_RUN_DEFAULT);
    connections_stop();
    return true;
}

void loop_stop(loop *running) {
    uv_async_send(&running->stopper);
}
