#include "memory/release.h"

#include "memory/chunk.h"
#include "memory/large.h"
#include "memory/poison.h"
#include "memory/pool.h"

static const size_t quarantine_bytes_max = 8 * MIB;

size_t space_release(space *memory, size_t wanted) {
    size_t released = large_release(memory, wanted);
    released += chunks_release(memory, excess(wanted, released));
    memory->released_bytes += released;
    return released;
}

void space_release_for_growth(space *memory, size_t growth) {
    space_release(memory, min_size(growth, excess(space_spare(memory), memory->spare_while_growing)));
}

static void free_oldest(space *memory) {
    const quarantined oldest = memory->quarantine[memory->quarantine_first];
    memory->quarantine_first = (memory->quarantine_first + 1) % QUARANTINE_LENGTH;
    memory->quarantine_count--;
    memory->quarantine_bytes -= oldest.size;
    if (oldest.size == 0) {
        pool_give(memory, oldest.memory);
    } else {
        poison_allow(oldest.memory, oldest.size);
        space_free(memory, oldest.memory, oldest.size);
    }
}

void quarantine_add(space *memory, void *freed, size_t size) {
    while (memory->quarantine_count == QUARANTINE_LENGTH || memory->quarantine_bytes > quarantine_bytes_max) {
        free_oldest(memory);
    }
    const size_t place = (memory->quarantine_first + memory->quarantine_count++) % QUARANTINE_LENGTH;
    memory->quarantine[place] = (quarantined){freed, size};
    memory->quarantine_bytes += size;
}

void quarantine_drain(space *memory) {
    while (memory->quarantine_count > 0) {
        free_oldest(memory);
    }
}
