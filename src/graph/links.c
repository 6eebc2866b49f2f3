#include "graph/links.h"

#include <string.h>

void links_take_over(link_state *links, link_state *of_thread) {
    links->spilled += of_thread->spilled;
    of_thread->spilled = 0;
    of_thread->array_max = links->array_max;
}

static size_t array_size(size_t capacity) {
    return sizeof(spill_array) + capacity * sizeof(cell_id);
}

/* The largest capacity that takes the same cell as `count` ids. */
static uint32_t capacity_for(size_t count) {
    const size_t size = class_size[class_of_raw(array_size(count))];
    return (uint32_t)min_size((size - sizeof(spill_array)) / sizeof(cell_id), LONG_ARRAY_MAX);
}

void links_free_spill(link_state *links, node *parent) {
    spill_array *const array = links_array(links->space, parent);
    link_set *const set = links_set(links->space, parent);
    links->spilled -= set ? set->members : array->length;
    if (set) {
        link_set_clear(links->space, set);
    }
    if (UNLIKELY(links->cache)) {
        record_cache_give(links->cache, array, array_size(array->capacity));
    } else {
        space_free(links->space, array, set ? sizeof(spill_set) : array_size(array->capacity));
    }
    parent->links[SPILL_LINK].bits = 0;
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
    parent->links[SPILL_LINK] = id_of(spill);
    node_set(parent, NODE_SPILLED);
    links->spilled += length;
}

static bool spill_to_array(link_state *links, node *parent, const cell_id *ids, uint32_t length,
                           uint32_t capacity) {
    spill_array *const array = UNLIKELY(links->cache) ? record_cache_take(links->cache, array_size(capacity))
                                                      : space_alloc(links->space, array_size(capacity));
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
    spill_set *const spill = links->cache ? NULL : space_alloc(links->space, sizeof *spill);
    if (!spill) {
        return false;
    }
    *spill = (spill_set){0};
    for (size_t i = 0; i < array->length; i++) {
        if (!link_set_add(links->space, &spill->set, array->ids[i])) {
            link_set_clear(links->space, &spill->set);
            space_free(links->space, spill, sizeof *spill);
            return false;
        }
    }
    /* The few links of a short array are paid for by the change that fills it. */
    const size_t unpaid = array->capacity > SHORT_ARRAY_MAX ? array->length : 0;
    meter_record(links->meter, WORK_UPKEEP, unpaid * COST_CHASED);
    meter_charge(links->meter, unpaid * (COST_SET_MEMBER - COST_COLD));
    replace_spill(links, parent, spill, spill->set.members);
    return true;
}

/* For a parent that is not frozen, after its spill has changed. */
static void regain_plain_if_short(const link_state *links, node *parent) {
    if (node_is_old(parent) && !links_are_in_long_array(links->space, parent)) {
        node_regain_plain(parent);
    }
}

void links_long_array_to_set(link_state *links, node *parent) {
    if (!links->keeps_arrays && links_are_in_long_array(links->space, parent)) {
        spill_to_set(links, parent, links_array(links->space, parent));
        regain_plain_if_short(links, parent);
    }
}

/* Makes sure that the spill can take one more link, for a node whose inline links are full. An array grows
 * until it would be too long for its parent, and then becomes a set. */
static bool make_room(link_state *links, node *parent) {
    if (!node_has(parent, NODE_SPILLED)) {
        return spill_to_array(links, parent, &parent->links[SPILL_LINK], 1, ARRAY_FIRST_CAPACITY);
    }
    const spill_array *const array = links_array(links->space, parent);
    if (array->capacity == 0 || array->length < array->capacity) {
        return true;
    }
    /* A remote payload is large or has grown, so it will probably get many more links. */
    const uint32_t factor = node_has(parent, NODE_REMOTE) && array->capacity < links->array_max / 4 ? 4 : 2;
    const uint32_t larger = (array->capacity + 2) * factor - 2;

    const bool is_kept =
        links->keeps_arrays && array->capacity > SHORT_ARRAY_MAX && array->capacity <= links->array_max;
    if (!is_kept && larger > SHORT_ARRAY_MAX && (node_is_old(parent) || larger > links->array_max)) {
        const bool has_set = spill_to_set(links, parent, array);
        regain_plain_if_short(links, parent);
        return has_set;
    }
    return spill_to_array(links, parent, array->ids, array->length, larger);
}

bool links_add(link_state *links, node *parent, const node *child) {
    if (node_replace_link(parent, id_of(NULL), id_of(child))) {
        return true;
    }
    if (!make_room(links, parent)) {
        return false;
    }
    if (links_append(links, parent, child)) {
        return true;
    }
    link_set *const set = links_set(links->space, parent);
    const size_t members = set->members;
    const bool added = link_set_add(links->space, set, id_of(child));
    links->spilled += set->members - members;
    meter_charge(links->meter, COST_SET_MEMBER);
    return added;
}

spill_array *links_reserve(link_state *links, node *parent, size_t count) {
    assert(!node_is_old(parent));
    const spill_array *const array =
        node_has(parent, NODE_SPILLED) ? links_array(links->space, parent) : NULL;
    const uint32_t length = array ? array->length : parent->links[SPILL_LINK].bits != 0;
    if (length + count > max_size(links->array_max, SHORT_ARRAY_MAX) || (array && array->capacity == 0)) {
        return NULL;
    }
    if (!array || length + count > array->capacity) {
        if (!spill_to_array(links, parent, array ? array->ids : &parent->links[SPILL_LINK], length,
                            capacity_for(max_size(length + count, 2 * (size_t)length)))) {
            return NULL;
        }
    }
    return links_array(links->space, parent);
}

void links_commit(link_state *links, node *parent, size_t added) {
    spill_array *const array = links_array(links->space, parent);
    assert(array->length + added <= array->capacity);
    array->length += (uint32_t)added;
    links->spilled += added;
    meter_charge(links->meter, added * COST_COLD);
    if (array->length == 0) {
        links_free_spill(links, parent);
    }
}

static cell_id *find_in_array(spill_array *array, cell_id id) {
    /* The compiler compares a whole group at once. */
    enum { GROUP = 16 };
    size_t i = 0;
    for (; i + GROUP <= array->length; i += GROUP) {
        uint32_t matches = 0;
#pragma GCC unroll 1
        for (size_t j = 0; j < GROUP; j++) {
            matches |= array->ids[i + j].bits == id.bits ? UINT32_MAX : 0;
        }
        if (matches) {
            break;
        }
    }
    for (; i < array->length; i++) {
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
        node_has(parent, NODE_SPILLED) ? find_in_array(links_array(space, parent), id_of(prev)) : NULL;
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
    if (node_is_old(parent)) {
        links_long_array_to_set(links, parent);
    }
    spill_array *const array = links_array(links->space, parent);
    link_set *const set = links_set(links->space, parent);
    const bool was_long = array->capacity > SHORT_ARRAY_MAX;
    const size_t before = set ? set->members : array->length;
    const bool removed =
        set ? link_set_remove(links->space, set, id_of(child)) : remove_from_array(array, id_of(child));
    const size_t after = set ? set->members : array->length;
    links->spilled -= before - after;
    if (after == 0) {
        links_free_spill(links, parent);
    } else if (was_long && after <= array->capacity / 4) {
        (void)spill_to_array(links, parent, array->ids, array->length, capacity_for(2 * after));
    }
    if (was_long) {
        regain_plain_if_short(links, parent);
    }
    return removed;
}

static bool next_in_long_array(const spill_array *array, table_key *index, link_batch *batch) {
    batch->count = min_size(excess(array->length, *index), LINK_BATCH_MAX);
    batch->times = 1;
    memcpy(batch->ids, array->ids + *index, batch->count * sizeof(cell_id));
    *index += batch->count;
    return batch->count > 0;
}

static bool next_in_fields(const space_state *space, const node *typed, link_cursor *cursor,
                           link_batch *batch) {
    word_range words = {0, GENGC_MAPPED_WORDS};
    if (cursor->is_past_node) {
        words.first = fields_range_from(typed, max_size(cursor->in_spill.key, GENGC_MAPPED_WORDS)).first;
        if (words.first >= fields_words(typed)) {
            return false;
        }
        cursor->in_spill.key = words.end = words.first + LINK_BATCH_MAX;
    }
    cursor->is_past_node = true;
    size_t count = 0;
    FOR_EACH_FIELD_CHILD (child, space, typed, words) {
        batch->ids[count++] = id_of(child);
    }
    batch->count = count;
    batch->times = 1;
    return true;
}

bool links_next(const space_state *space, const node *parent, link_cursor *cursor, link_batch *batch) {
    if (node_has(parent, NODE_TYPED)) {
        return next_in_fields(space, parent, cursor, batch);
    }
    const bool is_long = links_are_in_long_array(space, parent);
    if (cursor->is_past_node) {
        const link_set *const set = links_set(space, parent);
        return set ? link_set_next(space, set, &cursor->in_spill, batch)
                   : is_long && next_in_long_array(links_array(space, parent), &cursor->in_spill.key, batch);
    }
    cursor->is_past_node = true;
    const bool spilled = node_has(parent, NODE_SPILLED);
    size_t count = 0;
    for (size_t i = 0; i < (spilled ? SPILL_LINK : INLINE_LINKS); i++) {
        batch->ids[count] = parent->links[i];
        count += parent->links[i].bits != 0;
    }
    if (spilled && !is_long) {
        const spill_array *const array = links_array(space, parent);
        for (size_t i = 0; i < array->length; i++) {
            batch->ids[count++] = array->ids[i];
        }
    }
    batch->count = count;
    batch->times = 1;
    return true;
}

size_t links_count(const space_state *space, const node *parent) {
    if (node_has(parent, NODE_TYPED)) {
        return count_bits(fields_bits(parent)) + fields_unmapped_words(parent);
    }
    size_t count = (size_t)(parent->links[0].bits != 0) + (parent->links[1].bits != 0);
    if (!node_has(parent, NODE_SPILLED)) {
        return count + (parent->links[SPILL_LINK].bits != 0);
    }
    const link_set *const set = links_set(space, parent);
    return count + (set ? set->members + set->repeated_members : links_array(space, parent)->length);
}
