/* The shadow of what weak containers hold. */
#ifndef GENGC_MODEL_ENTRIES_H
#define GENGC_MODEL_ENTRIES_H

#include "model.h"

/* Both return NULL if the container cannot hold such an entry. */
entry *entry_for_target(const object *container, const object *target);
entry *entry_for_map_key(const object *map, uint32_t map_key);

/* Makes `existing`, or a new entry if that is NULL, certainly refer to target. */
entry *shadow_entry_put(model *m, object *container, entry *existing, object *target);
void shadow_entry_remove(object *container, entry *removed);
/* The collector may have cleared the entry, so an iteration may or may not yield it. */
void entry_doubt(entry *doubted);

void member_add(model *m, object *set, object *member);
void member_remove(object *set, const object *member);

/* Removes the entries for target, other than ephemerons, that were last written before a moment. */
void entries_clear(model *m, const object *target, moment before);

#endif
