/* Maps from strings of bytes to weak values. The keys may come from a server's clients, so they are hashed
 * with a secret, and nobody can choose keys that collide. */
#ifndef GENGC_WEAK_WEAK_MAP_H
#define GENGC_WEAK_WEAK_MAP_H

#include "memory/table.h"
#include "weak/weak.h"

typedef struct {
    const void *bytes;
    size_t length;
} map_key;

#define MAP_KEY_LENGTH_MAX ((size_t)1 << 30)

typedef struct {
    weak_state *weak;
    siphash_key secret;
    bool has_secret;
} weak_map_state;

/* `maps` is all zeros. */
void weak_maps_init(weak_map_state *maps, weak_state *weak);
/* Comes before a value is put. Returns 0, or the errno of getentropy. */
int weak_maps_draw_secret(weak_map_state *maps);

/* A NULL value removes the key. False, with nothing changed, without memory. */
bool weak_map_put(const weak_map_state *maps, mutator_state *mutator, weak_container *map, map_key key,
                  node *value);
/* The current scope holds the value. */
node *weak_map_get(const weak_map_state *maps, mutator_state *mutator, const weak_container *map,
                   map_key key);
map_key weak_map_key_of(const weak_entry *entry);

#endif
