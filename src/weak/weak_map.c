#include "weak/weak_map.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

typedef struct {
    weak_entry entry;
    unsigned char key[];
} map_entry;

/* A table needs distinct keys. So each hash stands for a row of this many, and map keys with the same hash
 * take different places in the row. */
enum { COLLIDING_MAX = 16 };

void weak_maps_init(weak_map_state *maps, weak_state *weak) {
    maps->weak = weak;
}

int weak_maps_draw_secret(weak_map_state *maps) {
    if (maps->has_secret) {
        return 0;
    }
    KEEP_ERRNO;
    maps->has_secret = getentropy(&maps->secret, sizeof maps->secret) == 0;
    return maps->has_secret ? 0 : errno;
}

map_key weak_map_key_of(const weak_entry *entry) {
    return (map_key){((const map_entry *)entry)->key, entry->size - sizeof(map_entry)};
}

/* Also sets `place` to the table key that the entry has or could have. That is 0 if its row is full. */
static weak_entry *find(const weak_map_state *maps, const weak_container *map, map_key key,
                        table_key *place) {
    const table_key first =
        (siphash(maps->secret, key.bytes, key.length) / COLLIDING_MAX | 1) * COLLIDING_MAX;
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

bool weak_map_put(const weak_map_state *maps, mutator_state *mutator, weak_container *map, map_key key,
                  node *value) {
    assert(maps->has_secret || !value);
    table_key place = 0;
    weak_entry *const known = find(maps, map, key, &place);
    if (known && value) {
        return entry_retarget(maps->weak, mutator, known, value);
    }
    if (known) {
        entry_remove(maps->weak, known);
    }
    if (!value) {
        return true;
    }
    weak_entry *const entry =
        place ? entry_put(maps->weak, mutator, map, place, value, sizeof(map_entry) + key.length) : NULL;
    if (entry && key.length) {
        memcpy(CONTAINER_OF(entry, map_entry, entry)->key, key.bytes, key.length);
    }
    return entry != NULL;
}

node *weak_map_get(const weak_map_state *maps, mutator_state *mutator, const weak_container *map,
                   map_key key) {
    table_key place = 0;
    const weak_entry *const entry = find(maps, map, key, &place);
    return entry ? weak_read(mutator, entry->watched) : NULL;
}
