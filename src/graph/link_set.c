#include "graph/link_set.h"

/* Sets the keys of repeats apart from those of words of bits. */
static const uint64_t repeats_tag = (uint64_t)1 << 32;

static table_key word_key(uint32_t rank) {
    return key_of_number(rank / 64);
}

static table_key repeats_key(uint32_t rank) {
    return key_of_number(repeats_tag | rank);
}

set_outcome link_set_add_once(space_state *space, link_set *set, cell_id member) {
    const uint32_t rank = rank_of(&space->map, member);
    const uint64_t bit = (uint64_t)1 << (rank % 64);
    table_value *const word = table_insert(&space->tables, &set->entries, word_key(rank));
    if (!word) {
        return SET_NO_MEMORY;
    }
    if (word->number & bit) {
        return SET_WAS_MEMBER;
    }
    word->number |= bit;
    set->members++;
    return SET_ADDED;
}

bool link_set_add(space_state *space, link_set *set, cell_id member) {
    const set_outcome outcome = link_set_add_once(space, set, member);
    if (outcome != SET_WAS_MEMBER) {
        return outcome == SET_ADDED;
    }
    table_value *const repeats =
        table_insert(&space->tables, &set->entries, repeats_key(rank_of(&space->map, member)));
    if (repeats) {
        set->repeated_members += repeats->number++ == 0;
    }
    return repeats != NULL;
}

void link_set_prefetch(const space_state *space, const link_set *set, cell_id member) {
    table_prefetch(&set->entries, word_key(rank_of(&space->map, member)));
}

bool link_set_remove(space_state *space, link_set *set, cell_id member) {
    const uint32_t rank = rank_of(&space->map, member);
    table_value *const repeats = set->repeated_members ? table_find(&set->entries, repeats_key(rank)) : NULL;
    if (repeats) {
        if (--repeats->number == 0) {
            table_remove(&space->tables, &set->entries, repeats_key(rank));
            table_shrink(&space->tables, &set->entries);
            set->repeated_members--;
        }
        return true;
    }
    const uint64_t bit = (uint64_t)1 << (rank % 64);
    table_value *const word = table_find(&set->entries, word_key(rank));
    if (!word || !(word->number & bit)) {
        return false;
    }
    set->members--;
    word->number &= ~bit;
    if (word->number == 0) {
        table_remove(&space->tables, &set->entries, word_key(rank));
        table_shrink(&space->tables, &set->entries);
    }
    return true;
}

bool link_set_next(const space_state *space, const link_set *set, table_key *cursor, link_batch *batch) {
    const table_entry *const entry = table_next(&set->entries, *cursor);
    if (!entry) {
        return false;
    }
    *cursor = entry->key;
    const uint64_t number = number_of_key(entry->key);
    if (number & repeats_tag) {
        batch->count = 1;
        batch->times = entry->value.number;
        batch->ids[0] = id_of_rank(&space->map, (uint32_t)number);
        return true;
    }
    const cell_id first = id_of_rank(&space->map, (uint32_t)number * 64);
    size_t count = 0;
    for (uint64_t bits = entry->value.number; bits; bits &= bits - 1) {
        batch->ids[count++] = (cell_id){first.bits + lowest_bit(bits)};
    }
    batch->count = count;
    batch->times = 1;
    return true;
}

bool link_set_take_next(space_state *space, link_set *set, table_key *cursor, link_batch *batch) {
    if (!link_set_next(space, set, cursor, batch)) {
        return false;
    }
    *(number_of_key(*cursor) & repeats_tag ? &set->repeated_members : &set->members) -= batch->count;
    table_remove(&space->tables, &set->entries, *cursor);
    return true;
}
