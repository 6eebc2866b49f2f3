#include "mutator/member_take.h"

#include "mutator/remote.h"

static bool can_take_body(const member_state *member, size_class class_index) {
    return member->terms.allocates && member->mutator.budget.bytes > 0 &&
           member_room_before_sample(member) >= class_size[class_index] &&
           supply_free_cells(&member->mutator.nursery.supplies[class_index]) > 0;
}

static node *take_with_body(member_state *member, size_t size, void **payload) {
    mutator_state *const mutator = &member->mutator;
    const size_class class_index = size <= MEDIUM_PAYLOAD_MAX ? nursery_class(&mutator->nursery, size) : 0;
    node *const fresh =
        can_take_body(member, class_index) ? member_take_cell(member, sizeof(remote_payload), NULL) : NULL;
    *payload = fresh ? remote_move_quickly(mutator, &member->meter, fresh, class_index, 0) : NULL;
    return fresh;
}

/* A node that cannot be labelled is left. Nothing holds it, so the next minor frees it. */
node *member_take_any(member_state *member, size_t size, label made, void **payload) {
    node *fresh = NULL;
    if (size > SMALL_PAYLOAD_MAX) {
        fresh = take_with_body(member, size, payload);
    } else if (member->terms.allocates && (fresh = member_take_cell(member, size, NULL))) {
        *payload = fresh + 1;
    }
    const metadata_state *const labels = member->mutator.labels;
    return fresh && (!labels || label_set_inline(labels, fresh, made)) ? fresh : NULL;
}

void *member_resize(member_state *member, void *object, size_t size) {
    mutator_state *const mutator = &member->mutator;
    if (size > MEDIUM_PAYLOAD_MAX || !member->terms.allocates ||
        !address_check_inline(mutator->map, (uintptr_t)object)) {
        return NULL;
    }
    node *const header = node_before(object);
    node *const owner = node_after_header(mutator->map, header);
    const size_class class_before = class_at(mutator->map, id_of(header));
    const size_t capacity = mutator->nursery.cell_size[class_before] - sizeof *header;
    if (owner && payload_can_stay(capacity, size)) {
        return object;
    }
    const size_class class_index = class_to_grow_into(&mutator->nursery, capacity, size);
    const bool is_own_young = owner && !node_is_old(owner) && member_may_use(member, node_state(owner));
    const bool can_leave = is_own_young &&
                           (owner == header || payload_stored_remote(owner)->alignment_bits == 0) &&
                           remote_can_move_quickly(mutator);
    return can_leave && size > capacity && can_take_body(member, class_index)
               ? remote_move_quickly(mutator, &member->meter, owner, class_index, capacity)
               : NULL;
}
