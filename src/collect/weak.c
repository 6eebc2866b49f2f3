#include "collect/weak.h"

#include "graph/count.h"
#include "graph/scope.h"

enum { ENTRY_COST = 20, PURGED_AT_DEATH = 4 };

static const uint32_t watch_flags[WATCH_KINDS] = {
    [WATCH_VALUE] = NODE_WEAK_VALUE, [WATCH_KEY] = NODE_WEAK_KEY};

watch *watch_of(const collector *gc, const node *target, watch_kind kind) {
    if (!node_has(target, watch_flags[kind])) {
        return NULL;
    }
    return table_get(&gc->weak.watches[kind], node_key(&gc->world, target)).pointer;
}

/* Returns it with one more reference. */
static watch *watch_acquire(collector *gc, node *target, watch_kind kind) {
    space *const memory = &gc->world.memory;
    watch *watched = watch_of(gc, target, kind);
    if (!watched) {
        watched = space_alloc(memory, sizeof *watched);
        table_value *const record =
            watched ? table_insert(memory, &gc->weak.watches[kind], node_key(&gc->world, target)) : NULL;
        if (!record) {
            space_free(memory, watched, sizeof *watched);
            return NULL;
        }
        *watched = (watch){.target = target, .kind = kind};
        record->pointer = watched;
        target->state |= watch_flags[kind];
    }
    watched->references++;
    return watched;
}

static void watch_detach(collector *gc, watch *watched) {
    table_remove(&gc->world.memory, &gc->weak.watches[watched->kind], node_key(&gc->world, watched->target));
    node_clear(watched->target, watch_flags[watched->kind]);
    watched->target = NULL;
}

static void watch_release(collector *gc, watch *watched) {
    if (--watched->references > 0 || watched->entries.first) {
        return;
    }
    if (watched->target) {
        watch_detach(gc, watched);
    }
    space_free(&gc->world.memory, watched, sizeof *watched);
}

bool weak_init(collector *gc, node *owner, weak_kind kind, node *target) {
    weak_payload payload = {.kind = kind};
    if (kind != WEAK_REF) {
        payload.container = space_alloc(&gc->world.memory, sizeof(weak_container));
        if (!payload.container) {
            return false;
        }
        *payload.container = (weak_container){.owner = owner, .kind = kind};
    } else if (target) {
        payload.referent = watch_acquire(gc, target, WATCH_VALUE);
        if (!payload.referent) {
            return false;
        }
    }
    *weak_payload_of(owner) = payload;
    node_clear(owner, NODE_PLAIN);
    owner->state |= NODE_CONTAINER;
    return true;
}

static void leave_watch(collector *gc, weak_entry *entry) {
    watch *const watched = entry->watched;
    watched->references++;
    list_remove(&watched->entries, &entry->in_watch);
    watch_release(gc, watched);
}

bool entry_retarget(collector *gc, weak_entry *entry, node *target) {
    watch *const watched = watch_acquire(gc, target, WATCH_VALUE);
    if (!watched) {
        return false;
    }
    leave_watch(gc, entry);
    entry->watched = watched;
    list_push_front(&watched->entries, &entry->in_watch);
    watch_release(gc, watched);
    return true;
}

static void entry_free(collector *gc, weak_entry *entry) {
    if (entry->container->kind == WEAK_EPHEMERONS) {
        ephemeron *const pair = CONTAINER_OF(entry, ephemeron, entry);
        list_remove(pair->young ? &gc->weak.young_ephemerons : &gc->weak.settled_ephemerons, &pair->in_age);
        gc->weak.ephemeron_count--;
        if (pair->counted) {
            count_drop(&gc->world, pair->value);
        }
    }
    leave_watch(gc, entry);
    space_free(&gc->world.memory, entry, entry->size);
}

void entry_remove(collector *gc, weak_entry *entry) {
    table_remove(&gc->world.memory, &entry->container->entries, entry->key);
    entry_free(gc, entry);
}

weak_entry *entry_put(collector *gc, weak_container *container, table_key key, node *target, size_t size) {
    space *const memory = &gc->world.memory;
    /* Dead entries go faster than new ones come. */
    weak_purge(gc, 2 * (work_units)ENTRY_COST);
    if (!space_admits(memory, 0)) {
        return NULL;
    }
    watch *const watched =
        watch_acquire(gc, target, container->kind == WEAK_EPHEMERONS ? WATCH_KEY : WATCH_VALUE);
    if (!watched) {
        return NULL;
    }
    weak_entry *entry = space_alloc(memory, size);
    table_value *const record = entry ? table_insert(memory, &container->entries, key) : NULL;
    if (record) {
        weak_entry *const replaced = record->pointer;
        record->pointer = entry;
        *entry = (weak_entry){.watched = watched, .container = container, .key = key, .size = size};
        list_push_front(&watched->entries, &entry->in_watch);
        if (replaced) {
            entry_free(gc, replaced);
        }
    } else if (entry) {
        space_free(memory, entry, size);
        entry = NULL;
    }
    watch_release(gc, watched);
    return entry;
}

/* An entry that waits to be purged may have the key of a cell that is in use again. */
weak_entry *entry_of_target(const collector *gc, const weak_container *container, const node *target) {
    weak_entry *const entry = table_get(&container->entries, node_key(&gc->world, target)).pointer;
    return entry && entry->watched->target == target ? entry : NULL;
}

node *weak_hold(collector *gc, node *read) {
    gc->world.may_have_lost |= gc->world.marking;
    barrier(&gc->world, read);
    scope_hold(&gc->world, read);
    return read;
}

node *weak_read(collector *gc, const watch *watched) {
    node *const target = watched ? watched->target : NULL;
    if (!target || (gc->major.phase == PHASE_CLEAR_VALUES && !major_keeps(target))) {
        return NULL;
    }
    return weak_hold(gc, target);
}

static void remove_first_entry(collector *gc, const watch *watched) {
    entry_remove(gc, CONTAINER_OF(watched->entries.first, weak_entry, in_watch));
}

static void watch_kill(collector *gc, watch *watched) {
    if (!watched) {
        return;
    }
    watched->references++;
    watch_detach(gc, watched);
    for (int i = 0; i < PURGED_AT_DEATH && watched->entries.first; i++) {
        remove_first_entry(gc, watched);
    }
    if (watched->entries.first) {
        watched->next_dead = gc->weak.dead_watches;
        gc->weak.dead_watches = watched;
    } else {
        watch_release(gc, watched);
    }
}

void weak_clear_values_of(collector *gc, node *target) {
    watch_kill(gc, watch_of(gc, target, WATCH_VALUE));
}

void weak_forget(collector *gc, node *dead) {
    weak_clear_values_of(gc, dead);
    watch_kill(gc, watch_of(gc, dead, WATCH_KEY));
    if (!node_has(dead, NODE_CONTAINER)) {
        return;
    }
    const weak_payload payload = *weak_payload_of(dead);
    if (payload.kind != WEAK_REF) {
        payload.container->owner = NULL;
        payload.container->next_dead = gc->weak.dead_containers;
        gc->weak.dead_containers = payload.container;
        weak_purge(gc, ENTRY_COST);
    } else if (payload.referent) {
        watch_release(gc, payload.referent);
    }
}

static void purge_container_entry(collector *gc) {
    weak_container *const dead = gc->weak.dead_containers;
    const table_entry *const next = table_next(&dead->entries, dead->purge_cursor);
    if (next) {
        dead->purge_cursor = next->key;
        entry_remove(gc, next->value.pointer);
    } else {
        gc->weak.dead_containers = dead->next_dead;
        space_free(&gc->world.memory, dead, sizeof *dead);
    }
}

work_units weak_purge(collector *gc, work_units budget) {
    work_units done = 0;
    for (; done < budget && weak_has_garbage(gc); done += ENTRY_COST) {
        watch *const dead = gc->weak.dead_watches;
        if (gc->weak.dead_containers) {
            purge_container_entry(gc);
        } else if (dead->entries.first) {
            remove_first_entry(gc, dead);
        } else {
            gc->weak.dead_watches = dead->next_dead;
            watch_release(gc, dead);
        }
    }
    return done;
}

work_units weak_clear_unmarked_values(collector *gc, work_units budget) {
    work_units done = 0;
    while (done < budget) {
        const table_entry *const next = table_next(&gc->weak.watches[WATCH_VALUE], gc->major.value_cursor);
        if (!next) {
            break;
        }
        gc->major.value_cursor = next->key;
        watch *const watched = next->value.pointer;
        done += ENTRY_COST / 3;
        if (!major_keeps(watched->target)) {
            watch_kill(gc, watched);
            done += ENTRY_COST;
        }
    }
    return done;
}
