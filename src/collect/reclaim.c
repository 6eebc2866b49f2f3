#include "collect/reclaim.h"

#include "collect/weak.h"
#include "graph/notes.h"
#include "graph/payload.h"
#include "graph/usage.h"
#include "memory/poison.h"
#include "memory/release.h"

#include <assert.h>
#include <string.h>

/* As a pointer this is not a valid address, so a use after free under stress stops at once. */
enum { DEAD_BYTE = 0xdd };

bool reclaim_attachments(collector *gc, node *dead, work_units *done) {
    graph *const world = &gc->world;
    assert(!node_has(dead, NODE_FINALIZER | NODE_FROZEN | NODE_PINNED));
    if (node_has(dead, NODE_SPILLED)) {
        links_free_spill(world, dead);
        *done += COST_COLD;
    }
    if (node_has(dead, NODE_WEAK_VALUE | NODE_WEAK_KEY | NODE_CONTAINER)) {
        *done += weak_forget(gc, dead);
    }
    if (world->delays_reuse && !world->memory.poisoned) {
        memset(payload_of(world, dead), DEAD_BYTE, min_size(payload_size(world, dead), BLOCK_SIZE));
    }
    usage_withdraw(world, dead);
    if (node_has(dead, NODE_NOTED)) {
        notes_free(world, dead);
        *done += COST_TABLE;
    }
    if (node_has(dead, NODE_REMOTE)) {
        payload_free_remote(world, dead);
        *done += COST_RECORD;
    }
    dead->state = 0;
    if (!world->delays_reuse) {
        return true;
    }
    poison_forbid(dead + 1, node_cell_size(world, dead) - sizeof *dead);
    quarantine_add(&world->memory, dead, 0);
    return false;
}
