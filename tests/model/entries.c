#include "entries.h"

#include <stdlib.h>

entry *entry_for_target(const object *container, const object *target) {
    for (size_t i = 0; i < container->entries.count; i++) {
        entry *const candidate = container->entries.items[i];
        if (candidate->target == target) {
            return candidate;
        }
    }
    return NULL;
}

entry *entry_for_map_key(const object *map, uint32_t map_key) {
    for (size_t i = 0; i < map->entries.count; i++) {
        entry *const candidate = map->entries.items[i];
        if (candidate->map_key == map_key) {
            return candidate;
        }
    }
    return NULL;
}

entry *shadow_entry_put(model *m, object *container, entry *existing, object *target) {
    if (existing == NULL) {
        existing = record_new(sizeof *existing);
        vector_push(&container->entries, existing);
    }
    existing->target = target;
    existing->least = existing->most = 1;
    existing->added = ++m->clock;
    return existing;
}

void shadow_entry_remove(object *container, entry *removed) {
    for (size_t i = container->entries.count; i-- > 0;) {
        if (container->entries.items[i] == removed) {
            free(vector_take(&container->entries, i));
            return;
        }
    }
}

void entry_doubt(entry *doubted) {
    doubted->least = 0;
    doubted->owed = doubted->seen = false;
}

void member_add(model *m, object *set, object *member) {
    entry *const existing = entry_for_target(set, member);
    if (existing == NULL) {
        shadow_entry_put(m, set, NULL, member);
        return;
    }
    existing->least++;
    existing->most++;
    existing->added = ++m->clock;
}

void member_remove(object *set, const object *member) {
    entry *const existing = entry_for_target(set, member);
    if (existing == NULL) {
        return;
    }
    if (--existing->most == 0) {
        shadow_entry_remove(set, existing);
    } else if (existing->least > 1) {
        existing->least--;
    } else {
        entry_doubt(existing);
    }
}

void entries_clear(model *m, const object *target, moment before) {
    for (size_t i = 0; i < m->present.count; i++) {
        object *const container = m->present.items[i];
        for (size_t k = container->entries.count; container->kind != EPHEMERONS && k-- > 0;) {
            const entry *const candidate = container->entries.items[k];
            if (candidate->target == target && candidate->added < before) {
                free(vector_take(&container->entries, k));
            }
        }
    }
}
