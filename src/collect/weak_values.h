/* Weak sets and weak-value maps. Whatever these return is held by the current scope. */
#ifndef GENGC_COLLECT_WEAK_VALUES_H
#define GENGC_COLLECT_WEAK_VALUES_H

#include "collect/weak.h"

typedef struct {
    const void *bytes;
    size_t length;
} map_key;

#define MAP_KEY_LENGTH_MAX ((size_t)1 << 30)

/* The two that return bool change nothing when they fail, which is without memory. */
bool weak_set_add(collector *gc, weak_container *set, node *member);
void weak_set_remove(collector *gc, const weak_container *set, const node *member);

/* Gets the heap's random key for hashing, before its first put. Returns 0, or the errno of getentropy. */
int weak_map_make_key(collector *gc);
bool weak_map_put(collector *gc, weak_container *map, map_key key, node *value);
node *weak_map_get(collector *gc, const weak_container *map, map_key key);

/* The next living value of a set or map. Only a map sets `key`, which may be NULL. */
node *weak_values_next(collector *gc, const weak_container *container, table_key *cursor, map_key *key);

#endif
