#include "interlude.h"

#include "prices.h"
#include "support/graphs.h"

void interludes_open(server *running, interludes *state) {
    static const size_t slot_prices[INTERLUDE_KINDS] = {[REWIRING] = LINK_PRICE,
                                                        [HOLDING] = HANDLE_PRICE,
                                                        [PARKING] = STACK_PRICE,
                                                        [ARMING] = FINALIZER_PRICE,
                                                        [PUTTING_WEAKLY] = WEAK_ENTRY_PRICE};
    size_t lasting = 0;
    *state = (interludes){.hub = server_object(running, sizeof(uint64_t), GC_ROOT, &lasting)};
    state->map = server_container(running, IN_WEAK_MAP, NULL, GC_ROOT, &lasting);
    if (running->plan->interlude_calls > 0) {
        server_charge(running, INTERLUDE_SLOTS * slot_prices[running->plan->interlude], &lasting);
    }
}

void interludes_close(const server *running, interludes *state) {
    for (size_t i = 0; running->plan->interlude == HOLDING && i < INTERLUDE_SLOTS; i++) {
        gc_release(state->slots[i]);
    }
}

static void park(server *running, void **place, void *row) {
    gc_stack_free(*place);
    after_call(&running->watch, "gc_stack_free");
    *place = gc_stack_new();
    after_call(&running->watch, "gc_stack_new");
    gc_stack_use(*place);
    gc_keep(row);
    gc_stack_use(NULL);
}

static void read_any_member(server *running) {
    uint64_t anywhere = (uint64_t)choose_below(&running->source, UINT32_MAX) << 32;
    const size_t which = choose_below(&running->source, 3);
    const void *const member = which == 0   ? gc_weak_next(running->set, NULL)
                               : which == 1 ? gc_weak_map_next(running->map, &anywhere, NULL, NULL)
                                            : gc_ephemerons_next(running->pairs, &anywhere, NULL);
    if (member != NULL) {
        monitor_forget_the_dead(&running->watch);
    }
}

static void make_call(server *running, interludes *state) {
    const size_t index = choose_below(&running->source, INTERLUDE_SLOTS);
    void **const place = &state->slots[index];
    void *const row = server_any_row(running);
    switch (running->plan->interlude) {
    case REWIRING:
        gc_link(state->hub, *place, row);
        *place = row;
        break;
    case KEEPING:
        gc_keep(row);
        break;
    case HOLDING:
        gc_release(*place);
        *place = gc_hold(row, NULL);
        break;
    case PARKING:
        park(running, place, row);
        break;
    case ARMING:
        gc_set_finalizer(*place ? *place : row, NULL);
        after_call(&running->watch, "gc_set_finalizer");
        gc_set_finalizer(*place = row, count_finalized);
        break;
    case PUTTING_WEAKLY:
        server_put(running, IN_WEAK_MAP, state->map, index, row, NULL);
        break;
    default:
        read_any_member(running);
    }
    after_call(&running->watch, "a call of an interlude");
}

void interlude_run(server *running, interludes *state) {
    const server_plan *const plan = running->plan;
    /* What a weak read brings back is reachable again, so there are few of those. */
    const size_t calls = plan->interlude == ITERATING ? 3 : plan->interlude_calls;
    const size_t calls_per_scope = 1 + choose_magnitude(&running->source, 16);
    for (size_t made = 0; made < calls;) {
        server_begin_request(running);
        for (size_t i = 0; i < calls_per_scope && made < calls; i++, made++) {
            if (plan->interlude <= KEEPING && i < plan->rows) {
                server_charge(running, LINK_PRICE, &running->request_bytes);
            }
            make_call(running, state);
        }
        server_end_request(running);
    }
}
