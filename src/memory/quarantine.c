#include "memory/quarantine.h"

#include "memory/poison.h"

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
    const quarantined oldest = quarantine->ring[quarantine->first];
    quarantine->first = (quarantine->first + 1) % QUARANTINE_LENGTH;
    quarantine->count--;
    quarantine->bytes -= oldest.size;
    poison_allow(oldest.memory, oldest.size);
    space_free_raw(quarantine->space, oldest.memory, oldest.size);
}

void quarantine_add(quarantine_state *quarantine, void *freed, size_t size) {
    assert(quarantine->is_on);
    while (quarantine->count == QUARANTINE_LENGTH || quarantine->bytes > bytes_max) {
        free_oldest(quarantine);
    }
    quarantine->ring[(quarantine->first + quarantine->count++) % QUARANTINE_LENGTH] =
        (quarantined){freed, size};
    quarantine->bytes += size;
}

void quarantine_drain(quarantine_state *quarantine) {
    while (quarantine->count > 0) {
        free_oldest(quarantine);
    }
}
