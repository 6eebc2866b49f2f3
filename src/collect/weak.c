#include "collect/weak.h"

#include "collect/promote.h"
#include "graph/charge.h"
#include "graph/count.h"
#include "graph/scope.h"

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
    charge_side_record(gc, target, COST_RECORD);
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
    charge_side_record(gc, owner, COST_RECORD);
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

static bool has_latest_stamp(const collector *gc, const weak_entry *entry) {
    return entry->stamp == (uint32_t)gc->major.snapshots;
}

void entry_stamp(const collector *gc, weak_entry *entry) {
    if (node_has(entry->watched->target, NODE_FROZEN)) {
        table_raise_stamp(&entry->container->entries, entry->key, UINT64_MAX);
    } else if (!has_latest_stamp(gc, entry)) {
        entry->stamp = (uint32_t)gc->major.snapshots;
        table_raise_stamp(&entry->container->entries, entry->key, gc->major.snapshots);
    }
}

/* Otherwise entries that come and go during a major would leave every page stamped. */
static void return_stamp(const collector *gc, const weak_entry *entry) {
    if (has_latest_stamp(gc, entry)) {
        table_return_stamp(&entry->container->entries, entry->key, gc->major.snapshots);
    }
}

void weak_stamp_entries_of(const collector *gc, const node *frozen) {
    for (watch_kind kind = 0; kind < WATCH_KINDS; kind++) {
        const watch *const watched = watch_of(gc, frozen, kind);
        for (list_link *link = watched ? watched->entries.first : NULL; link; link = link->next) {
            entry_stamp(gc, CONTAINER_OF(link, weak_entry, in_watch));
        }
    }
}

weak_entry *entry_next(collector *gc, const weak_container *container, table_key *cursor) {
    const table_entry *const next = table_next_stamped(&container->entries, *cursor, gc->weak.living_stamp);
    if (!next) {
        return NULL;
    }
    gc->world.upkeep_work += COST_TABLE;
    *cursor = next->key;
    return next->value.pointer;
}

size_t weak_entries_of(const collector *gc, const node *target) {
    const watch *const watched = watch_of(gc, target, WATCH_VALUE);
    return watched ? watched->entry_count : 0;
}

static void join_watch(const collector *gc, weak_entry *entry, watch *watched) {
    entry->watched = watched;
    list_push_front(&watched->entries, &entry->in_watch);
    watched->entry_count++;
    entry_stamp(gc, entry);
}

static void leave_watch(collector *gc, weak_entry *entry) {
    watch *const watched = entry->watched;
    watched->references++;
    list_remove(&watched->entries, &entry->in_watch);
    watched->entry_count--;
    watch_release(gc, watched);
}

bool entry_retarget(collector *gc, weak_entry *entry, node *target) {
    watch *const watched = watch_acquire(gc, target, WATCH_VALUE);
    if (!watched) {
        return false;
    }
    leave_watch(gc, entry);
    join_watch(gc, entry, watched);
    watch_release(gc, watched);
    return true;
}

static void entry_free(collector *gc, weak_entry *entry) {
    if (entry->container->kind == WEAK_EPHEMERONS) {
        ephemeron *const pair = CONTAINER_OF(entry, ephemeron, entry);
        list_remove(pair->young ? &gc->weak.young_ephemerons : &gc->weak.settled_ephemerons, &pair->in_age);

        if (pair->counted) {
            count_drop(&gc->world, pair->value);
        }
    }
    leave_watch(gc, entry);
    gc->weak.entry_count--;
    space_free(&gc->world.memory, entry, entry->size);
}

void entry_remove(collector *gc, weak_entry *entry) {
    return_stamp(gc, entry);
    table_remove(&gc->world.memory, &entry->container->entries, entry->key);
    if (entry->container->owner) {
        table_shrink(&gc->world.memory, &entry->container->entries);
    }
    entry_free(gc, entry);
}

weak_entry *entry_put(collector *gc, weak_container *container, table_key key, node *target, size_t size) {
    space *const memory = &gc->world.memory;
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
        *entry = (weak_entry){.container = container,
                              .key = key,
                              .size = (uint32_t)size,
                              .stamp = (uint32_t)gc->major.snapshots - 1};
        join_watch(gc, entry, watched);
        gc->weak.entry_count++;
        charge(&gc->world, COST_WEAK_ENTRY + size / RELEASED_BYTES_PER_UNIT);
        if (replaced) {
            return_stamp(gc, replaced);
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
    /* It may have been garbage, which the major under way will now keep. */
    gc->world.cycle_suspects += gc->world.marking;
    gc->major.was_undercut |= gc->world.marking && !major_keeps(read);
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

static work_units watch_kill(collector *gc, watch *watched) {
    if (!watched) {
        return 0;
    }
    watched->references++;
    watch_detach(gc, watched);
    if (watched->entries.first) {
        watched->next_dead = gc->weak.dead_watches;
        gc->weak.dead_watches = watched;
    } else {
        watch_release(gc, watched);
    }
    return COST_RECORD;
}

void weak_clear_values_of(collector *gc, node *target) {
    watch_kill(gc, watch_of(gc, target, WATCH_VALUE));
}

work_units weak_forget(collector *gc, node *dead) {
    work_units done = watch_kill(gc, watch_of(gc, dead, WATCH_VALUE));
    done += watch_kill(gc, watch_of(gc, dead, WATCH_KEY));
    if (!node_has(dead, NODE_CONTAINER)) {
        return done;
    }
    const weak_payload payload = *weak_payload_of(dead);
    if (payload.kind != WEAK_REF) {
        payload.container->owner = NULL;
        payload.container->next_dead = gc->weak.dead_containers;
        gc->weak.dead_containers = payload.container;
    } else if (payload.referent) {
        watch_release(gc, payload.referent);
    }
    return done + COST_RECORD;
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

static void purge_watch_entry(collector *gc) {
    watch *const dead = gc->weak.dead_watches;
    if (dead->entries.first) {
        entry_remove(gc, CONTAINER_OF(dead->entries.first, weak_entry, in_watch));
    }
    if (!dead->entries.first) {
        gc->weak.dead_watches = dead->next_dead;
        watch_release(gc, dead);
    }
}

/* Dead watches go first, since their entries are in the way of iterations. */
work_units weak_purge(collector *gc, work_units budget) {
    work_units done = 0;
    while (done < budget && weak_has_garbage(gc)) {
        done += gc->weak.dead_watches ? COST_RECORD : COST_WEAK_ENTRY;
        (gc->weak.dead_watches ? purge_watch_entry : purge_container_entry)(gc);
    }
    return done;
}

work_units weak_clear_unmarked_values(collector *gc, work_units budget) {
    work_units done = 0;
    while (done < budget) {
        if (gc->weak.dead_watches) {
            done += weak_purge(gc, 1);
            continue;
        }
        const table_entry *const next = table_next(&gc->weak.watches[WATCH_VALUE], gc->major.value_cursor);
        if (!next) {
            break;
        }
        gc->major.value_cursor = next->key;
        watch *const watched = next->value.pointer;
        done += COST_TABLE + (major_keeps(watched->target) ? 0 : watch_kill(gc, watched));
    }
    return done;
}
