#include "graph/links.h"

#include <string.h>

/* Capacities that fill cells of 32, 64 and 128 bytes. */
enum { ARRAY_FIRST_CAPACITY = 6, ARRAY_CAPACITY_MAX = 30 };

typedef struct {
    uint32_t length;
    uint32_t capacity;
    cell_id ids[];
} spill_array;

/* It starts as an array does, with a length and a capacity of 0. So any spill can be read as an array, and a
 * set then looks like an empty one. */
typedef struct {
    uint32_t length;
    uint32_t capacity;
    link_set set;
} spill_set;

void links_init(link_state *links, space_state *space, meter_state *meter) {
    links->space = space;
    links->meter = meter;
}

static spill_array *array_of(const space_state *space, const node *parent) {
    return cell_at(&space->map, parent->links[SPILL_SLOT]);
}

static size_t array_size(size_t capacity) {
    return sizeof(spill_array) + capacity * sizeof(cell_id);
}

link_set *links_set(const space_state *space, const node *parent) {
    if (!node_has(parent, NODE_SPILLED) || array_of(space, parent)->capacity != 0) {
        return NULL;
    }
    return &((spill_set *)cell_at(&space->map, parent->links[SPILL_SLOT]))->set;
}

void links_free_spill(link_state *links, node *parent) {
    spill_array *const array = array_of(links->space, parent);
    link_set *const set = links_set(links->space, parent);
    links->spilled -= set ? set->members : array->length;
    if (set) {
        table_clear(&links->space->tables, &set->entries);
    }
    space_free(links->space, array, set ? sizeof(spill_set) : array_size(array->capacity));
    parent->links[SPILL_SLOT].bits = 0;
    node_clear(parent, NODE_SPILLED);
}

link_set links_take_set(link_state *links, node *parent) {
    link_set *const set = links_set(links->space, parent);
    const link_set taken = *set;
    links->spilled -= taken.members;
    *set = (link_set){0};
    links_free_spill(links, parent);
    return taken;
}

static void replace_spill(link_state *links, node *parent, const void *spill, size_t length) {
    if (node_has(parent, NODE_SPILLED)) {
        links_free_spill(links, parent);
    }
    parent->links[SPILL_SLOT] = id_of(spill);
    node_set(parent, NODE_SPILLED);
    links->spilled += length;
}

static bool spill_to_array(link_state *links, node *parent, const cell_id *ids, uint32_t length,
                           uint32_t capacity) {
    spill_array *const array = space_alloc(links->space, array_size(capacity));
    if (!array) {
        return false;
    }
    array->length = length;
    array->capacity = capacity;
    memcpy(array->ids, ids, length * sizeof(cell_id));
    replace_spill(links, parent, array, length);
    return true;
}

static bool spill_to_set(link_state *links, node *parent, const spill_array *array) {
    spill_set *const spill = space_alloc(links->space, sizeof *spill);
    if (!spill) {
        return false;
    }
    *spill = (spill_set){0};
    for (size_t i = 0; i < array->length; i++) {
        if (!link_set_add(links->space, &spill->set, array->ids[i])) {
            table_clear(&links->space->tables, &spill->set.entries);
            space_free(links->space, spill, sizeof *spill);
            return false;
        }
    }
    replace_spill(links, parent, spill, spill->set.members);
    return true;
}

/* For a node whose own slots are full. */
static bool make_room(link_state *links, node *parent) {
    if (!node_has(parent, NODE_SPILLED)) {
        return spill_to_array(links, parent, &parent->links[SPILL_SLOT], 1, ARRAY_FIRST_CAPACITY);
    }
    const spill_array *const array = array_of(links->space, parent);
    if (array->capacity == 0 || array->length < array->capacity) {
        return true;
    }
    if (array->capacity == ARRAY_CAPACITY_MAX) {
        return spill_to_set(links, parent, array);
    }
    return spill_to_array(links, parent, array->ids, array->length, array->capacity * 2 + 2);
}

bool links_add(link_state *links, node *parent, const node *child) {
    if (node_replace_link(parent, id_of(NULL), id_of(child))) {
        return true;
    }
    if (!make_room(links, parent)) {
        return false;
    }
    link_set *const set = links_set(links->space, parent);
    if (!set) {
        spill_array *const array = array_of(links->space, parent);
        array->ids[array->length++] = id_of(child);
        links->spilled++;
        meter_charge(links->meter, COST_COLD);
        return true;
    }
    const size_t members = set->members;
    const bool added = link_set_add(links->space, set, id_of(child));
    links->spilled += set->members - members;
    meter_charge(links->meter, COST_SET_MEMBER);
    return added;
}

static cell_id *find_in_array(spill_array *array, cell_id id) {
    for (size_t i = 0; i < array->length; i++) {
        if (array->ids[i].bits == id.bits) {
            return &array->ids[i];
        }
    }
    return NULL;
}

static bool remove_from_array(spill_array *array, cell_id id) {
    cell_id *const place = find_in_array(array, id);
    if (place) {
        *place = array->ids[--array->length];
    }
    return place != NULL;
}

bool links_replace_in_array(const space_state *space, const node *parent, const node *prev, const node *now) {
    cell_id *const place =
        node_has(parent, NODE_SPILLED) ? find_in_array(array_of(space, parent), id_of(prev)) : NULL;
    if (place) {
        *place = id_of(now);
    }
    return place != NULL;
}

bool links_remove(link_state *links, node *parent, const node *child) {
    if (node_replace_link(parent, id_of(child), id_of(NULL))) {
        return true;
    }
    if (!node_has(parent, NODE_SPILLED)) {
        return false;
    }
    spill_array *const array = array_of(links->space, parent);
    link_set *const set = links_set(links->space, parent);
    const size_t before = set ? set->members : array->length;
    const bool removed =
        set ? link_set_remove(links->space, set, id_of(child)) : remove_from_array(array, id_of(child));
    const size_t after = set ? set->members : array->length;
    links->spilled -= before - after;
    if (after == 0) {
        links_free_spill(links, parent);
    }
    return removed;
}

bool links_next(const space_state *space, const node *parent, link_cursor *cursor, link_batch *batch) {
    if (cursor->in_set) {
        const link_set *const set = links_set(space, parent);
        return set && link_set_next(space, set, &cursor->key, batch);
    }
    cursor->in_set = true;
    const bool spilled = node_has(parent, NODE_SPILLED);
    size_t count = 0;
    for (size_t slot = 0; slot < (spilled ? SPILL_SLOT : INLINE_LINKS); slot++) {
        batch->ids[count] = parent->links[slot];
        count += parent->links[slot].bits != 0;
    }
    if (spilled) {
        const spill_array *const array = array_of(space, parent);
        for (size_t i = 0; i < array->length; i++) {
            batch->ids[count++] = array->ids[i];
        }
    }
    batch->count = count;
    batch->times = 1;
    return true;
}

size_t links_count(const space_state *space, const node *parent) {
    size_t count = (size_t)(parent->links[0].bits != 0) + (parent->links[1].bits != 0);
    if (!node_has(parent, NODE_SPILLED)) {
        return count + (parent->links[SPILL_SLOT].bits != 0);
    }
    const link_set *const set = links_set(space, parent);
    return count + (set ? set->members + set->repeated_members : array_of(space, parent)->length);
}
