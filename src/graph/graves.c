#include "graph/graves.h"

#include "graph/labels.h"
#include "memory/space.h"

#include <stdio.h>

/* An address may be in use again once it has left the quarantine. */
enum { GRAVES_MAX = QUARANTINE_LENGTH };

void graves_init(grave_state *graves, const payload_state *payloads) {
    graves->payloads = payloads;
}

void grave_add(grave_state *graves, const node *dead) {
    space_state *const space = graves->payloads->space;
    if (!graves->ring && !(graves->ring = space_alloc_raw(space, GRAVES_MAX * sizeof(grave), REFUSABLE))) {
        return;
    }
    const label given = label_of(dead);
    const table_value *const site = note_find(graves->payloads->notes, dead, NOTE_SITE);
    grave *const added = &graves->ring[graves->added++ % GRAVES_MAX];
    added->payload = payload_extent(space, dead);
    added->site = site ? site->pointer : given.site;
    (void)snprintf(added->name, sizeof added->name, "%s", given.name ? given.name : "");
}

const grave *grave_at(const grave_state *graves, const void *address) {
    for (size_t back = 1; back <= min_size(graves->added, GRAVES_MAX); back++) {
        const grave *const next = &graves->ring[(graves->added - back) % GRAVES_MAX];
        if (extent_has(next->payload, address)) {
            return next;
        }
    }
    return NULL;
}
