#include "weak/containers.h"

#include "graph/hold.h"

#include <string.h>

typedef struct {
    weak_entry entry;
    uint64_t links;
} set_entry;

bool weak_set_add(weak_state *weak, mutator_state *mutator, weak_container *set, node *member) {
    weak_entry *entry = weak_entry_of_target(weak, set, member);
    if (!entry) {
        entry = weak_entry_put(weak, mutator, set, node_key(&weak->graph->space, member), member,
                               sizeof(set_entry));
        if (!entry) {
            return false;
        }
        CONTAINER_OF(entry, set_entry, entry)->links = 0;
    }
    CONTAINER_OF(entry, set_entry, entry)->links++;
    return true;
}

void weak_set_remove(weak_state *weak, const weak_container *set, const node *member) {
    weak_entry *const entry = weak_entry_of_target(weak, set, member);
    if (entry && --CONTAINER_OF(entry, set_entry, entry)->links == 0) {
        weak_entry_remove(weak, entry);
    }
}

typedef struct {
    weak_entry entry;
    unsigned char key[];
} map_entry;

/* A table needs distinct keys. So each hash stands for a row of this many, and map keys with the same hash
 * take different places in the row. */
enum { COLLIDING_MAX = 16 };

map_key weak_map_key_of(const weak_entry *entry) {
    return (map_key){((const map_entry *)entry)->key, entry->size - sizeof(map_entry)};
}

/* Also sets `place` to the table key that the entry has or could have. That is 0 if its row is full. */
static weak_entry *find(const weak_state *weak, const weak_container *map, map_key key, table_key *place) {
    const table_key first =
        (siphash(weak->map_secret, key.bytes, key.length) / COLLIDING_MAX | 1) * COLLIDING_MAX;
    uint64_t taken = 0;
    for (const table_entry *next = table_next(&map->entries, first - 1);
         next && next->key - first < COLLIDING_MAX; next = table_next(&map->entries, next->key)) {
        const map_key known = weak_map_key_of(next->value.pointer);
        if (known.length == key.length &&
            (key.length == 0 || memcmp(known.bytes, key.bytes, key.length) == 0)) {
            *place = next->key;
            return next->value.pointer;
        }
        taken |= (uint64_t)1 << (next->key - first);
    }
    *place = lowest_bit(~taken) < COLLIDING_MAX ? first + lowest_bit(~taken) : 0;
    return NULL;
}

bool weak_map_put(weak_state *weak, mutator_state *mutator, weak_container *map, map_key key, node *value) {
    assert(weak->has_map_secret || !value);
    table_key place = 0;
    weak_entry *const known = find(weak, map, key, &place);
    if (known && value) {
        return weak_entry_retarget(weak, mutator, known, value);
    }
    if (known) {
        weak_entry_remove(weak, known);
    }
    if (!value) {
        return true;
    }
    weak_entry *const entry =
        place ? weak_entry_put(weak, mutator, map, place, value, sizeof(map_entry) + key.length) : NULL;
    if (entry && key.length) {
        memcpy(CONTAINER_OF(entry, map_entry, entry)->key, key.bytes, key.length);
    }
    return entry != NULL;
}

node *weak_map_get(const weak_state *weak, mutator_state *mutator, const weak_container *map, map_key key) {
    table_key place = 0;
    const weak_entry *const entry = find(weak, map, key, &place);
    return entry ? weak_read(mutator, entry->watched) : NULL;
}

enum {
    /* A table with more entries than this turns old, so that no minor has to scan it. */
    YOUNG_TABLE_MAX = 256,
    /* A minor looks at a young ephemeron up to three times, and may have to remove it. */
    COST_YOUNG_EPHEMERON = 3 * COST_COLD + COST_RECORD
};

bool ephemerons_put(weak_state *weak, mutator_state *mutator, weak_container *pairs, node *key, node *value) {
    graph_state *const graph = weak->graph;
    weak_entry *const known = weak_entry_of_target(weak, pairs, key);
    if (known && mutator->caller) {
        hold_for_epoch(graph, ephemeron_of(known)->value);
    } else if (known) {
        marks_barrier(&graph->marks, ephemeron_of(known)->value);
    }
    if (!value) {
        if (known) {
            weak_entry_remove(weak, known);
        }
        return true;
    }
    mutator_charge_young(mutator, key, COST_YOUNG_EPHEMERON);
    mutator_charge_young(mutator, pairs->owner, COST_YOUNG_EPHEMERON);
    weak_entry *const entry =
        weak_entry_put(weak, mutator, pairs, node_key(&graph->space, key), key, sizeof(ephemeron));
    if (!entry) {
        return false;
    }
    node_thaw(graph, pairs->owner);
    ephemeron_start_holding(weak, ephemeron_of(entry), value);
    if (!node_is_old(pairs->owner) && pairs->entries.count > YOUNG_TABLE_MAX) {
        promote_early(graph, pairs->owner);
    }
    return true;
}

node *ephemerons_get(const weak_state *weak, mutator_state *mutator, const weak_container *pairs,
                     const node *key) {
    weak_entry *const entry = weak_entry_of_target(weak, pairs, key);
    return entry ? weak_hold(mutator, ephemeron_of(entry)->value) : NULL;
}

node *ephemerons_next(weak_state *weak, mutator_state *mutator, const weak_container *pairs,
                      table_key *cursor, node **key) {
    for (weak_entry *entry; (entry = weak_entry_next(weak, pairs, cursor));) {
        node *const target = entry->watched->target;
        if (target && !node_is_doomed(&weak->graph->marks, target)) {
            *key = weak_hold(mutator, target);
            return weak_hold(mutator, ephemeron_of(entry)->value);
        }
    }
    return NULL;
}

work_units ephemerons_end_minor(weak_state *weak) {
    work_units done = 0;
    for (list_link *link = weak->young_ephemerons.first; link; done += COST_COLD) {
        ephemeron *const pair = ephemeron_in_age(link);
        link = link->next;
        if (weak_entry_is_dead(&pair->entry)) {
            weak_entry_remove(weak, &pair->entry);
            done += COST_RECORD;
        } else {
            ephemeron_try_to_promote(weak, pair);
        }
    }
    return done;
}

/* Those that died earlier and only wait to be purged go too. The sweep may free their values, and after that
 * there would be no count to lower. */
work_units ephemerons_clear_unmarked(weak_state *weak, work_units budget) {
    work_units done = 0;
    for (list_link *link; done < budget && (link = list_advance(&weak->old_ephemerons));) {
        ephemeron *const pair = ephemeron_in_age(link);
        done += COST_RECORD;
        if (!major_keeps_ephemeron(pair)) {
            weak_entry_remove(weak, &pair->entry);
            done += COST_WEAK_ENTRY;
        }
    }
    return done;
}
