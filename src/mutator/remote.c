#include "mutator/remote.h"

#include "graph/hold.h"

#include <string.h>

/* Eight of these make no valid address, so under `stress` a program that follows a dead object's pointer
 * crashes at once. */
enum { DEAD_BYTE = 0xdd };

/* A cell is aligned to a granule, so this much of it may lie before an aligned payload. */
static size_t medium_size(page_request request) {
    return max_size(request.size, 1) + excess(request.alignment, GRANULE_SIZE);
}

static bool is_medium_request(page_request request) {
    return medium_size(request) <= MEDIUM_PAYLOAD_MAX && request.alignment < PAGE_BYTES;
}

size_t remote_capacity(page_request request) {
    return is_medium_request(request) ? class_size[class_of_payload(medium_size(request))] - GRANULE_SIZE
                                      : pages_capacity(request);
}

static remote_payload describe(extent room, page_request request, bool is_medium) {
    return (remote_payload){.address = room.address,
                            .capacity = room.capacity & (((uint64_t)1 << 48) - 1),
                            .alignment_bits =
                                request.alignment > GRANULE_SIZE ? (uint8_t)lowest_bit(request.alignment) : 0,
                            .is_medium = is_medium};
}

remote_payload remote_take_stocked(nursery_state *nursery, page_request request) {
    return describe(run_stock_take(&nursery->stock, request), request, false);
}

static remote_payload take_large(nursery_state *nursery, page_request request) {
    const remote_payload stocked = remote_take_stocked(nursery, request);
    if (stocked.address) {
        return stocked;
    }
    const extent taken = pages_take(&nursery->graph->space.pages, request);
    run_stock_note_taken(&nursery->stock, taken);
    return describe(taken, request, false);
}

remote_payload remote_take(nursery_state *nursery, page_request request) {
    if (!is_medium_request(request)) {
        return take_large(nursery, request);
    }
    const size_class class_index = class_of_payload(medium_size(request));
    node *const header = nursery_take_cell(nursery, class_index);
    if (!header) {
        return (remote_payload){0};
    }
    const extent cell = {header + 1, class_size[class_index] - sizeof *header};
    const size_t offset = -(uintptr_t)cell.address % max_size(request.alignment, 1);
    const extent room = {(char *)cell.address + offset, cell.capacity - offset};
    poison_forbid(cell.address, offset);
    poison_allow(room.address, room.capacity);
    if (request.zeroed) {
        memset(room.address, 0, room.capacity);
    }
    return describe(room, request, true);
}

remote_payload remote_resize(nursery_state *nursery, remote_payload remote, page_request request) {
    if (remote.is_medium || is_medium_request(request)) {
        return (remote_payload){0};
    }
    const extent pages = {remote.address, remote.capacity};
    return describe(pages_resize(&nursery->graph->space.pages, pages, request), request, false);
}

static NEVER_INLINE void give_to_quarantine(graph_state *graph, remote_payload remote) {
    poison_forbid(remote.address, remote.capacity);
    if (remote.is_medium) {
        node *const cell = medium_header_of(&graph->space, remote);
        cell->state = 0;
        quarantine_add(&graph->quarantine, &graph->space, (extent){cell, 0});
    } else {
        quarantine_add(&graph->quarantine, &graph->space, (extent){remote.address, remote.capacity});
    }
}

bool remote_give_to_stock(nursery_state *nursery, remote_payload large) {
    return run_stock_give(&nursery->stock, (extent){large.address, large.capacity});
}

void remote_give(nursery_state *nursery, remote_payload remote) {
    graph_state *const graph = nursery->graph;
    if (UNLIKELY(graph->quarantine.is_on)) {
        give_to_quarantine(graph, remote);
    } else if (remote.is_medium) {
        node *const cell = medium_header_of(&graph->space, remote);
        cell->state = 0;
        /* No sweep looks at a frozen block, so its cells must not be used again. */
        if (UNLIKELY(graph->space.has_frozen_blocks) && block_of(cell)->is_frozen) {
            pool_give(&graph->space, cell);
        } else {
            nursery_recycle(nursery, node_class(&graph->space, cell), cell);
        }
    } else if (!remote_give_to_stock(nursery, remote)) {
        pages_give(&graph->space.pages, (extent){remote.address, remote.capacity});
    }
}

void moves_remember(move_state *moves, graph_state *graph, const node *owner, remote_payload left,
                    bool is_remapped) {
    space_state *const space = &graph->space;
    assert(!moves->latest.left.address);
    left_kind kind = left.address == owner + 1 ? LEFT_OWN_CELL : LEFT_OTHER_REMOTE;
    if (is_remapped && !mapping_is_reserved(&space->pages, (extent){left.address, left.capacity})) {
        if (left.is_in_field) {
            graph_note_loose_field(graph);
        }
        return;
    }
    if (!is_remapped && kind != LEFT_OWN_CELL) {
        poison_forbid(left.address, left.capacity);
    }
    if (left.is_in_field) {
        left.is_left = true;
        payload_lead_back(space, left, owner);
    } else if (left.is_medium) {
        medium_header_of(space, left)->state = 0;
        kind = left.alignment_bits == 0 ? LEFT_UNALIGNED_MEDIUM : kind;
    } else if (!is_remapped && kind == LEFT_OTHER_REMOTE) {
        /* The thread may make no further call, so it must not withhold more than the object now has. */
        const extent kept = pages_truncate(&space->pages, (extent){left.address, left.capacity},
                                           payload_extent(space, owner).capacity);
        left = describe(kept, (page_request){0}, false);
    }
    moves->latest = (move_record){left, id_of(owner), kind, .count = node_count(owner)};
}

/* The owner of a move, if a counted hold on it may come from a field that still has the old address. The
 * counts of a shared heap lag, so there that is any old owner. */
static node *owner_in_doubt(const graph_state *graph, const move_record *last) {
    node *const owner = node_leading_from(&graph->space, last->left.address);
    const bool is_in_doubt = owner && (epochs_are_on(&graph->epochs)
                                           ? node_is_old(owner)
                                           : max_size(last->count, node_count(owner)) > last->reassigned);
    return is_in_doubt ? owner : NULL;
}

/* Such a hold would end on the heir, and never on the owner. So neither count can be trusted, and only a
 * major frees the two. Otherwise the heir is a candidate at once, unless the next minor finds that a young
 * node has the address. */
static bool leave_to_heir(nursery_state *nursery, const move_record *last) {
    graph_state *const graph = nursery->graph;
    node *const doubted = owner_in_doubt(graph, last);
    if (doubted) {
        count_stick(graph, doubted);
    }
    node *const heir = nursery_new_old(nursery, class_of_payload(sizeof(remote_payload)));
    if (!heir) {
        return false;
    }
    interleave_if(epochs_are_on(&graph->epochs));
    payload_move(&graph->payloads, heir, last->left);
    interleave_if(epochs_are_on(&graph->epochs));
    meter_charge(&graph->meter, remote_cost(last->left));
    if (doubted) {
        count_stick(graph, heir);
    }
    if (epochs_are_on(&graph->epochs)) {
        epoch_note_promoted(&graph->epochs, last->left.capacity);
        hold_for_epoch(graph, heir);
    }
    return true;
}

bool moves_forget(move_state *moves, nursery_state *nursery) {
    const move_record *const last = &moves->latest;
    if (last->left.is_in_field && !leave_to_heir(nursery, last)) {
        return false;
    }
    if (!last->left.is_in_field && last->kind != LEFT_OWN_CELL) {
        remote_give(nursery, last->left);
    }
    moves->latest = (move_record){0};
    return true;
}

bool release_payload_any(nursery_state *nursery, node *dead) {
    graph_state *const graph = nursery->graph;
    if (graph->quarantine.is_on && !poison_is_watched()) {
        const extent payload = payload_extent(&graph->space, dead);
        memset(payload.address, DEAD_BYTE, min_size(payload.capacity, BLOCK_SIZE));
    }
    if (node_has(dead, NODE_REMOTE)) {
        remote_give(nursery, payload_remote(&graph->space, dead));
    }
    node_erase(dead);
    if (!graph->quarantine.is_on) {
        return true;
    }
    poison_forbid(dead + 1, node_cell_size(&graph->space, dead) - sizeof *dead);
    quarantine_add(&graph->quarantine, &graph->space, (extent){dead, 0});
    return false;
}

/* The node may have been freed since the move. Its cell is not withheld, so a node of another size may lie at
 * that place by now. */
static node *move_from(const space_state *space, const move_record *record, const void *address) {
    if (!extent_has((extent){record->left.address, record->left.capacity}, address) ||
        !id_is_node_cell(space_map(space), record->owner)) {
        return NULL;
    }
    node *const owner = node_at(space, record->owner);
    const bool is_owners =
        record->kind != LEFT_OWN_CELL || (uintptr_t)address - (uintptr_t)owner < node_cell_size(space, owner);
    return is_owners && cell_is_node(owner) ? owner : NULL;
}

node *moves_find(const move_state *moves, const space_state *space, const void *address) {
    node *const latest = move_from(space, &moves->latest, address);
    return latest ? latest : move_from(space, &moves->before_finalizer, address);
}
