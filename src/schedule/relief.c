#include "schedule/relief.h"

#include "schedule/epochs.h"
#include "schedule/state.h"

typedef struct {
    pressure_handler handler;
    void *context;
    size_t excess;
} relief_call;

static void call_handler(void *call) {
    const relief_call *const relief = call;
    relief->handler(relief->excess, relief->context);
}

static void relieve(gc_heap *heap) {
    scheduler_state *const scheduler = heap->scheduler;
    pressure_state *const pressure = &scheduler->pressure;
    relief_call call = {pressure->handler, pressure->context, pressure_take_verdict(pressure)};
    if (call.excess == 0) {
        return;
    }
    KEEP_ERRNO;
    statistics_add_pressure_call(&scheduler->statistics);
    pressure_enter_phase(pressure, RELIEF_RUNNING);
    finalizers_call_as_one(&heap->finalizers, &heap->mutator, call_handler, &call);
    if (is_shared(heap)) {
        pressure_enter_phase(pressure, RELIEF_SETTLING);
        epochs_synchronize(heap);
    }
    pressure_enter_phase(pressure, RELIEF_NONE);
}

void relief_set_handler(gc_heap *heap, void (*handler)(size_t excess, void *context), void *context) {
    pressure_set_handler(&heap->scheduler->pressure, handler, context, relieve);
}
