#include "memory/quarantine.h"

#include <assert.h>

static const size_t bytes_max = 8 * MIB;

void quarantine_init(quarantine_state *quarantine, space_state *space) {
    quarantine->space = space;
}

void quarantine_turn(quarantine_state *quarantine, bool on) {
    quarantine->is_on = on;
    if (!on) {
        quarantine_drain(quarantine);
    }
}

static void free_oldest(quarantine_state *quarantine) {
    const extent oldest = quarantine->ring[quarantine->first];
    quarantine->first = (quarantine->first + 1) % QUARANTINE_LENGTH;
    quarantine->count--;
    quarantine->bytes -= oldest.capacity;
    if (oldest.capacity == 0) {
        pool_give(&quarantine->space->pools, oldest.address);
    } else {
        pages_give(&quarantine->space->pages, oldest);
    }
}

void quarantine_add(quarantine_state *quarantine, extent freed) {
    assert(quarantine->is_on);
    while (quarantine->count == QUARANTINE_LENGTH || quarantine->bytes > bytes_max) {
        free_oldest(quarantine);
    }
    quarantine->ring[(quarantine->first + quarantine->count++) % QUARANTINE_LENGTH] = freed;
    quarantine->bytes += freed.capacity;
}

void quarantine_drain(quarantine_state *quarantine) {
    while (quarantine->count > 0) {
        free_oldest(quarantine);
    }
}
