#include "mutator/remote.h"

/* A body is aligned to a granule, so this much of it may lie before an aligned payload. */
static size_t body_size(page_request request) {
    return max_size(request.size, 1) + excess(request.alignment, GRANULE_SIZE);
}

static bool fits_body(page_request request) {
    return body_size(request) <= MEDIUM_PAYLOAD_MAX && request.alignment < PAGE_BYTES;
}

size_t remote_capacity(page_request request) {
    return fits_body(request) ? class_size[class_of_payload(body_size(request))] - GRANULE_SIZE
                              : pages_capacity(request);
}

static remote_payload describe(extent room, page_request request, bool is_medium) {
    return (remote_payload){.address = room.address,
                            .capacity = room.capacity & (((uint64_t)1 << 48) - 1),
                            .alignment_bits =
                                request.alignment > GRANULE_SIZE ? (uint8_t)lowest_bit(request.alignment) : 0,
                            .is_medium = is_medium};
}

remote_payload remote_take(nursery_state *nursery, page_request request) {
    if (!fits_body(request)) {
        return describe(pages_take(&nursery->graph->space.pages, request), request, false);
    }
    const size_class class_index = class_of_payload(body_size(request));
    node *const header = nursery_take_cell(nursery, class_index);
    if (!header) {
        return (remote_payload){0};
    }
    const extent body = {header + 1, class_size[class_index] - sizeof *header};
    const size_t offset = -(uintptr_t)body.address % max_size(request.alignment, 1);
    const extent room = {(char *)body.address + offset, body.capacity - offset};
    poison_forbid(body.address, offset);
    poison_allow(room.address, room.capacity);
    if (request.zeroed) {
        memset(room.address, 0, room.capacity);
    }
    return describe(room, request, true);
}

remote_payload remote_take_piece_quickly(mutator_state *mutator, size_t size) {
    budget_state *const budget = &mutator->budget;
    const page_request request = {.size = size, .need = REFUSABLE};
    assert(!fits_body(request));
    if (size > (size_t)CACHED_PAGES_MAX * PAGE_BYTES || budget->large_divisor == 0 ||
        budget->young_work < COST_LARGE ||
        budget_bytes_after(budget, (size + PAGE_BYTES) / budget->large_divisor + 2 * sizeof(node)) < 0) {
        return (remote_payload){0};
    }
    const extent piece = pages_take(&mutator->graph->space.pages, request);
    if (piece.address) {
        budget_spend_on_piece(budget, piece.capacity);
        meter_charge(&mutator->graph->meter, COST_LARGE);
        charge_next_minor(budget, COST_LARGE);
    }
    return describe(piece, request, false);
}

remote_payload remote_resize(nursery_state *nursery, remote_payload remote, page_request request) {
    if (remote.is_medium || fits_body(request)) {
        return (remote_payload){0};
    }
    const extent piece = {remote.address, remote.capacity};
    return describe(pages_resize(&nursery->graph->space.pages, piece, request), request, false);
}

static NEVER_INLINE void give_to_quarantine(graph_state *graph, remote_payload remote) {
    poison_forbid(remote.address, remote.capacity);
    if (remote.is_medium) {
        node *const body = medium_header_of(&graph->space, remote);
        body->state = 0;
        quarantine_add(&graph->quarantine, &graph->space, (extent){body, 0});
    } else {
        quarantine_add(&graph->quarantine, &graph->space, (extent){remote.address, remote.capacity});
    }
}

void remote_give(nursery_state *nursery, remote_payload remote) {
    graph_state *const graph = nursery->graph;
    if (UNLIKELY(graph->quarantine.is_on)) {
        give_to_quarantine(graph, remote);
    } else if (remote.is_medium) {
        node *const body = medium_header_of(&graph->space, remote);
        body->state = 0;
        /* No sweep looks at a frozen block, so its cells must not be used again. */
        if (UNLIKELY(graph->space.has_frozen_blocks) && block_of(body)->is_frozen) {
            pool_give(&graph->space, body);
        } else {
            nursery_recycle(nursery, node_class(&graph->space, body), body);
        }
    } else {
        pages_give(&graph->space.pages, (extent){remote.address, remote.capacity});
    }
}

void remote_withhold(mutator_state *mutator, const node *owner, remote_payload left, bool is_remapped) {
    space_state *const space = &mutator->graph->space;
    assert(!mutator->moves.latest.left.address);
    left_kind kind = left.address == owner + 1 ? LEFT_OWN_CELL : LEFT_OTHER_REMOTE;
    if (is_remapped) {
        if (!mapping_is_reserved(&space->pages, (extent){left.address, left.capacity})) {
            return;
        }
        kind = LEFT_ADDRESSES;
    } else if (kind != LEFT_OWN_CELL) {
        poison_forbid(left.address, left.capacity);
    }
    /* The thread may make no further call, so it must not withhold more than the object now has. */
    if (kind == LEFT_OTHER_REMOTE && !left.is_medium) {
        const extent kept = pages_truncate(&space->pages, (extent){left.address, left.capacity},
                                           payload_extent(space, owner).capacity);
        left = describe(kept, (page_request){0}, false);
    }
    if (left.is_medium) {
        medium_header_of(space, left)->state = 0;
        kind = left.alignment_bits == 0 ? LEFT_PLAIN_MEDIUM : kind;
    }
    moves_note(&mutator->moves, (move_record){left, id_of(owner), kind});
}

void remote_end_withholding(mutator_state *mutator) {
    const move_record last = mutator->moves.latest;
    moves_note(&mutator->moves, (move_record){0});
    if (last.kind == LEFT_ADDRESSES) {
        mapping_end_reservation((extent){last.left.address, last.left.capacity});
    } else if (last.kind != LEFT_OWN_CELL) {
        remote_give(&mutator->nursery, last.left);
    }
}
