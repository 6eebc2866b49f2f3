/* Pauses: the table of sessions fills from empty. Scale 1 is the large run, and 0.1 the small one. */
#include "sessions.h"

enum { SESSIONS = 2000000, STEPS_PER_REPLACEMENT = 4 };

outcome workload_run(meter *run) {
    peer_start();
    const size_t sessions = meter_scaled(run, SESSIONS);
    session **const table = peer_new_table(sessions, PEER_ROOT);
    dice random = {0};
    meter_skip(run);

    for (size_t step = 0; step < sessions; step++) {
        operation_begin();
        sessions_put(table, step, step, &random);
        if ((step + 1) % STEPS_PER_REPLACEMENT == 0) {
            sessions_put(table, dice_below(&random, step), sessions + step, &random);
        }
        operation_end(run);
    }
    meter_stop(run);
    return (outcome){.checksum = sessions_checksum(table, sessions),
                     .live_objects = sessions * OBJECTS_PER_SESSION};
}
