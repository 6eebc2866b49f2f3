#include "collect/weak_values.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

typedef struct {
    weak_entry entry;
    uint64_t links;
} set_entry;

typedef struct {
    weak_entry entry;
    unsigned char key[];
} map_entry;

/* Map keys whose hashes agree take neighbouring table keys. */
enum { COLLIDING_MAX = 16 };

bool weak_set_add(collector *gc, weak_container *set, node *member) {
    weak_entry *entry = entry_of_target(gc, set, member);
    if (!entry) {
        entry = entry_put(gc, set, node_key(&gc->world, member), member, sizeof(set_entry));
        if (!entry) {
            return false;
        }
        CONTAINER_OF(entry, set_entry, entry)->links = 0;
    }
    CONTAINER_OF(entry, set_entry, entry)->links++;
    return true;
}

void weak_set_remove(collector *gc, const weak_container *set, const node *member) {
    weak_entry *const entry = entry_of_target(gc, set, member);
    if (entry && --CONTAINER_OF(entry, set_entry, entry)->links == 0) {
        entry_remove(gc, entry);
    }
}

static map_key key_of(const weak_entry *entry) {
    return (map_key){((const map_entry *)entry)->key, entry->size - sizeof(map_entry)};
}

int weak_map_make_key(collector *gc) {
    if (gc->weak.has_map_key) {
        return 0;
    }
    const int saved_errno = errno;
    gc->weak.has_map_key = getentropy(&gc->weak.map_key, sizeof gc->weak.map_key) == 0;
    const int cause = gc->weak.has_map_key ? 0 : errno;
    errno = saved_errno;
    return cause;
}

/* Sets `place` to the table key that `key` has or may take, which is 0 if there is none. */
static weak_entry *find(const collector *gc, const weak_container *map, map_key key, table_key *place) {
    const table_key first =
        (siphash(gc->weak.map_key, key.bytes, key.length) / COLLIDING_MAX | 1) * COLLIDING_MAX;
    uint64_t taken = 0;
    for (const table_entry *next = table_next(&map->entries, first - 1);
         next && next->key - first < COLLIDING_MAX; next = table_next(&map->entries, next->key)) {
        const map_key known = key_of(next->value.pointer);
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

bool weak_map_put(collector *gc, weak_container *map, map_key key, node *value) {
    table_key place = 0;
    weak_entry *const known = find(gc, map, key, &place);
    if (known && value) {
        return entry_retarget(gc, known, value);
    }
    if (known) {
        entry_remove(gc, known);
    }
    if (!value) {
        return true;
    }
    weak_entry *const entry = place ? entry_put(gc, map, place, value, sizeof(map_entry) + key.length) : NULL;
    if (entry && key.length) {
        memcpy(CONTAINER_OF(entry, map_entry, entry)->key, key.bytes, key.length);
    }

    return entry != NULL;
}

node *weak_map_get(collector *gc, const weak_container *map, map_key key) {
    table_key place = 0;
    const weak_entry *const entry = find(gc, map, key, &place);
    return entry ? weak_read(gc, entry->watched) : NULL;
}

node *weak_values_next(collector *gc, const weak_container *container, table_key *cursor, map_key *key) {
    for (weak_entry *entry; (entry = entry_next(gc, container, cursor));) {
        node *const value = weak_read(gc, entry->watched);
        if (value) {
            if (key) {
                *key = key_of(entry);
            }
            return value;
        }
        /* A program that takes any member and removes it, over and over, would meet this entry each time. */
        if (entry->watched->target) {
            entry_remove(gc, entry);
            gc->world.upkeep_work += COST_RECORD;
        }
    }
    return NULL;
}
