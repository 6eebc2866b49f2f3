#include "weak/weak.h"

#include "graph/hold.h"
#include "mutator/stack.h"

#include <unistd.h>

static const node_flags flag_of_kind[WATCH_KINDS] = {
    [WATCH_VALUE] = NODE_WEAK_VALUE, [WATCH_KEY] = NODE_WEAK_KEY};

watch *watch_of(const weak_state *weak, const node *target, watch_kind kind) {
    if (!node_has(target, flag_of_kind[kind])) {
        return NULL;
    }
    return table_get(&weak->by_target[kind], node_key(&weak->graph->space, target)).pointer;
}

/* Finds or makes the watch, and adds a reference to it. NULL without memory. */
static watch *watch_acquire(weak_state *weak, mutator_state *mutator, node *target, watch_kind kind) {
    space_state *const space = &weak->graph->space;
    watch *watched = watch_of(weak, target, kind);
    mutator_charge_weak_record(mutator, target, COST_RECORD);
    if (!watched) {
        watched = space_alloc(space, sizeof *watched);
        table_value *const bucket =
            watched ? table_insert(space, &weak->by_target[kind], node_key(space, target)) : NULL;
        if (!bucket) {
            space_free(space, watched, sizeof *watched);
            return NULL;
        }
        *watched = (watch){.target = target, .kind = kind};
        bucket->pointer = watched;
        node_set(target, flag_of_kind[kind]);
    }
    watched->references++;
    return watched;
}

static void detach_from_target(weak_state *weak, watch *watched) {
    space_state *const space = &weak->graph->space;
    table_remove(space, &weak->by_target[watched->kind], node_key(space, watched->target));
    node_clear(watched->target, flag_of_kind[watched->kind]);
    watched->target = NULL;
}

static void free_if_unused(weak_state *weak, watch *watched) {
    if (watched->references > 0 || watched->entries.first) {
        return;
    }
    if (watched->target) {
        detach_from_target(weak, watched);
    }
    space_free(&weak->graph->space, watched, sizeof *watched);
}

static void watch_release(weak_state *weak, watch *watched) {
    assert(watched->references > 0);
    watched->references--;
    free_if_unused(weak, watched);
}

static void watch_remove_entry(weak_state *weak, watch *watched, list_link *entry) {
    list_remove(&watched->entries, entry);
    watched->entry_count--;
    free_if_unused(weak, watched);
}

/* A watch that still has entries joins the dead ones, whose list holds a reference to it. */
work_units watch_kill(weak_state *weak, watch *watched) {
    if (!watched) {
        return 0;
    }
    detach_from_target(weak, watched);
    if (watched->entries.first) {
        watched->references++;
        watched->next_dead = weak->dead_watches;
        weak->dead_watches = watched;
    } else {
        free_if_unused(weak, watched);
    }
    return COST_RECORD;
}

static bool can_promote(const ephemeron *pair) {
    return node_is_old(pair->entry.container->owner) && node_is_old(pair->entry.watched->target);
}

static list *list_of(weak_state *weak, const ephemeron *pair) {
    return pair->is_young ? &weak->young_ephemerons : &weak->old_ephemerons;
}

void ephemeron_count_value(weak_state *weak, ephemeron *pair) {
    if (!pair->is_counted) {
        pair->is_counted = true;
        hold_begin(weak->graph, pair->value);
    }
}

static void file_by_age(weak_state *weak, ephemeron *pair) {
    pair->is_young = !can_promote(pair);
    list_push_front(list_of(weak, pair), &pair->in_age);
    if (!pair->is_young) {
        ephemeron_count_value(weak, pair);
    }
}

void ephemeron_start_holding(weak_state *weak, ephemeron *pair, node *value) {
    pair->value = value;
    pair->is_counted = false;
    file_by_age(weak, pair);
}

/* There is no barrier here. A dead ephemeron must shade nothing, and ephemerons_put applies it for a living
 * one. */
static void ephemeron_stop_holding(weak_state *weak, ephemeron *pair) {
    list_remove(list_of(weak, pair), &pair->in_age);
    if (pair->is_counted) {
        count_down_without_barrier(weak->graph, pair->value);
    }
}

void ephemeron_try_to_promote(weak_state *weak, ephemeron *pair) {
    assert(pair->is_young);
    if (can_promote(pair)) {
        list_remove(&weak->young_ephemerons, &pair->in_age);
        file_by_age(weak, pair);
    }
}

work_units ephemerons_lend_counts(weak_state *weak) {
    work_units done = 0;
    for (list_link *link = weak->young_ephemerons.first; link; link = link->next, done += COST_WARM) {
        ephemeron_count_value(weak, ephemeron_in_age(link));
    }
    return done;
}

void ephemerons_return_counts(weak_state *weak) {
    for (list_link *link = weak->young_ephemerons.first; link; link = link->next) {
        ephemeron *const pair = ephemeron_in_age(link);
        if (pair->is_counted) {
            pair->is_counted = false;
            count_forget(weak->graph, pair->value);
        }
    }
}

bool weak_make_container(weak_state *weak, mutator_state *mutator, node *owner, weak_kind kind,
                         node *target) {
    weak_payload payload = {.kind = kind};
    mutator_charge_weak_record(mutator, owner, COST_RECORD);
    if (kind != WEAK_REF) {
        payload.container = space_alloc(&weak->graph->space, sizeof(weak_container));
        if (!payload.container) {
            return false;
        }
        *payload.container = (weak_container){.owner = owner, .kind = kind};
    } else if (target) {
        payload.referent = watch_acquire(weak, mutator, target, WATCH_VALUE);
        if (!payload.referent) {
            return false;
        }
    }
    node_clear(owner, NODE_PLAIN);
    node_set(owner, NODE_CONTAINER);
    *weak_payload_of(owner) = payload;
    return true;
}

static table_stamp latest_stamp(const weak_state *weak) {
    return weak->graph->marks.snapshots;
}

static bool has_latest_stamp(const weak_state *weak, const weak_entry *entry) {
    return entry->stamp == (uint32_t)latest_stamp(weak);
}

void weak_entry_stamp(const weak_state *weak, weak_entry *entry) {
    if (node_has(entry->watched->target, NODE_FROZEN)) {
        table_stamp_key(&entry->container->entries, entry->key, UINT64_MAX);
    } else if (!has_latest_stamp(weak, entry)) {
        entry->stamp = (uint32_t)latest_stamp(weak);
        table_stamp_key(&entry->container->entries, entry->key, latest_stamp(weak));
    }
}

/* Undoes the stamp of an entry that is being removed, so that iterations can skip its page again. Otherwise
 * entries that come and go during a major would leave a stamp on every page. */
static void entry_unstamp(const weak_state *weak, const weak_entry *entry) {
    if (has_latest_stamp(weak, entry)) {
        table_unstamp_key(&entry->container->entries, entry->key, latest_stamp(weak));
    }
}

void weak_stamp_entries_of(const weak_state *weak, const node *frozen) {
    for (watch_kind kind = 0; kind < WATCH_KINDS; kind++) {
        const watch *const watched = watch_of(weak, frozen, kind);
        for (list_link *link = watched ? watched->entries.first : NULL; link; link = link->next) {
            weak_entry_stamp(weak, weak_entry_in_watch(link));
        }
    }
}

weak_entry *weak_entry_next(weak_state *weak, const weak_container *container, table_key *cursor) {
    const table_entry *const next = table_next_stamped(&container->entries, *cursor, weak->living_stamp);
    if (!next) {
        return NULL;
    }
    meter_record(&weak->graph->meter, WORK_UPKEEP, COST_TABLE);
    *cursor = next->key;
    return next->value.pointer;
}

static void join_watch(const weak_state *weak, weak_entry *entry, watch *watched) {
    assert(watched->target);
    entry->watched = watched;
    list_push_front(&watched->entries, &entry->in_watch);
    watched->entry_count++;
    weak_entry_stamp(weak, entry);
    assert(has_latest_stamp(weak, entry) || node_has(watched->target, NODE_FROZEN));
}

bool weak_entry_retarget(weak_state *weak, mutator_state *mutator, weak_entry *entry, node *target) {
    watch *const watched = watch_acquire(weak, mutator, target, WATCH_VALUE);
    if (!watched) {
        return false;
    }
    watch_remove_entry(weak, entry->watched, &entry->in_watch);
    join_watch(weak, entry, watched);
    watch_release(weak, watched);
    return true;
}

/* The entry is no longer in its container's table. */
static void entry_free(weak_state *weak, weak_entry *entry) {
    if (entry->container->kind == WEAK_EPHEMERONS) {
        ephemeron_stop_holding(weak, ephemeron_of(entry));
    }
    watch_remove_entry(weak, entry->watched, &entry->in_watch);
    weak->entry_count--;
    space_free(&weak->graph->space, entry, entry->size);
}

void weak_entry_remove(weak_state *weak, weak_entry *entry) {
    space_state *const space = &weak->graph->space;
    entry_unstamp(weak, entry);
    table_remove(space, &entry->container->entries, entry->key);
    if (entry->container->owner) {
        table_shrink(space, &entry->container->entries);
    }
    entry_free(weak, entry);
}

weak_entry *weak_entry_put(weak_state *weak, mutator_state *mutator, weak_container *container, table_key key,
                           node *target, size_t size) {
    space_state *const space = &weak->graph->space;
    if (!pages_admit(&space->pages, 0)) {
        return NULL;
    }
    watch *const watched =
        watch_acquire(weak, mutator, target, container->kind == WEAK_EPHEMERONS ? WATCH_KEY : WATCH_VALUE);
    if (!watched) {
        return NULL;
    }
    weak_entry *const entry = space_alloc(space, size);
    table_value *const bucket = entry ? table_insert(space, &container->entries, key) : NULL;
    if (bucket) {
        weak_entry *const replaced = bucket->pointer;
        bucket->pointer = entry;
        /* It starts with an earlier stamp, so that join_watch gives it the latest. */
        *entry = (weak_entry){.container = container,
                              .key = key,
                              .size = (uint32_t)size,
                              .stamp = (uint32_t)latest_stamp(weak) - 1};
        join_watch(weak, entry, watched);
        weak->entry_count++;
        meter_charge(&weak->graph->meter, COST_WEAK_ENTRY + size / RELEASED_BYTES_PER_UNIT);
        if (replaced) {
            entry_unstamp(weak, replaced);
            entry_free(weak, replaced);
        }
    } else {
        space_free(space, entry, size);
    }
    watch_release(weak, watched);
    return bucket ? entry : NULL;
}

/* The key alone is not enough: a dead entry may still be there for an earlier node in the same cell. */
weak_entry *weak_entry_of_target(const weak_state *weak, const weak_container *container,
                                 const node *target) {
    weak_entry *const entry = table_get(&container->entries, node_key(&weak->graph->space, target)).pointer;
    return entry && entry->watched->target == target ? entry : NULL;
}

/* A weak read can bring back a node that was unreachable at the snapshot, so the marker has to be told. That
 * major then keeps the node even if the program drops it again, which makes the read a suspect. */
static node *note_read(graph_state *graph, node *read) {
    if (graph->marks.barrier_is_on) {
        suspect_note(&graph->candidates);
    }
    marks_note_weak_read(&graph->marks, read);
    /* The node may have no other hold, and the graph hears of the reader's only at its next checkpoint. */
    if (epochs_are_on(&graph->epochs)) {
        hold_for_epoch(graph, read);
    }
    assert(major_keeps(read) || !marks_await_sweep(&graph->marks, read));
    return read;
}

node *weak_hold(mutator_state *mutator, node *read) {
    scope_hold(&mutator->stacks, note_read(mutator->graph, read));
    return read;
}

/* Once marking has ended, a white node is dead even though its watch has yet to be killed. */
node *weak_revive(graph_state *graph, const watch *watched) {
    node *const target = watched ? watched->target : NULL;
    if (!target || (graph->marks.phase == PHASE_CLEAR_VALUES && !major_keeps(target))) {
        return NULL;
    }
    return note_read(graph, target);
}

node *weak_read(mutator_state *mutator, const watch *watched) {
    node *const target = weak_revive(mutator->graph, watched);
    if (target) {
        scope_hold(&mutator->stacks, target);
    }
    return target;
}

weak_entry *weak_read_next(weak_state *weak, mutator_state *mutator, const weak_container *container,
                           table_key *cursor) {
    for (weak_entry *entry; (entry = weak_entry_next(weak, container, cursor));) {
        if (weak_read(mutator, entry->watched)) {
            return entry;
        }
        /* The major has yet to clear this entry. It goes now, because a program that starts many iterations
         * from the beginning would otherwise step over it in each. */
        if (entry->watched->target) {
            weak_entry_remove(weak, entry);
            meter_record(&weak->graph->meter, WORK_UPKEEP, COST_RECORD);
        }
    }
    return NULL;
}

work_units weak_forget(weak_state *weak, const node *dead) {

    work_units done = watch_kill(weak, watch_of(weak, dead, WATCH_VALUE));
    done += watch_kill(weak, watch_of(weak, dead, WATCH_KEY));
    if (!node_has(dead, NODE_CONTAINER)) {
        return done;
    }
    const weak_payload payload = *weak_payload_of(dead);
    if (payload.kind != WEAK_REF) {
        payload.container->owner = NULL;
        payload.container->next_dead = weak->dead_containers;
        weak->dead_containers = payload.container;
    } else if (payload.referent) {
        watch_release(weak, payload.referent);
    }
    return done + COST_RECORD;
}

static work_units purge_from_container(weak_state *weak) {
    weak_container *const dead = weak->dead_containers;
    const table_entry *const next = table_next(&dead->entries, dead->purge_cursor);
    if (next) {
        dead->purge_cursor = next->key;
        weak_entry_remove(weak, next->value.pointer);
    } else {
        weak->dead_containers = dead->next_dead;
        space_free(&weak->graph->space, dead, sizeof *dead);
    }
    return COST_WEAK_ENTRY;
}

static work_units purge_from_watch(weak_state *weak) {
    watch *const dead = weak->dead_watches;
    if (dead->entries.first) {
        weak_entry_remove(weak, weak_entry_in_watch(dead->entries.first));
    }
    if (!dead->entries.first) {
        weak->dead_watches = dead->next_dead;
        watch_release(weak, dead);
    }
    return COST_RECORD;
}

/* Dead watches go first, because their entries are in living containers, where they slow iterations down. */
work_units weak_purge(weak_state *weak, work_units budget) {
    work_units done = 0;
    while (done < budget && weak_has_garbage(weak)) {
        done += weak->dead_watches ? purge_from_watch(weak) : purge_from_container(weak);
    }
    return done;
}

void weak_start_clearing_values(weak_state *weak) {
    weak->value_cursor = 0;
    weak->living_stamp = latest_stamp(weak);
}

work_units weak_clear_unmarked_values(weak_state *weak, work_units budget) {
    work_units done = 0;
    while (done < budget) {
        if (weak->dead_watches) {
            done += purge_from_watch(weak);
            continue;
        }
        const table_entry *const next = table_next(&weak->by_target[WATCH_VALUE], weak->value_cursor);
        if (!next) {
            break;
        }
        weak->value_cursor = next->key;
        watch *const watched = next->value.pointer;
        done += COST_TABLE + (major_keeps(watched->target) ? 0 : watch_kill(weak, watched));
    }
    return done;
}

int weak_maps_draw_secret(weak_state *weak) {
    if (weak->has_map_secret) {
        return 0;
    }
    KEEP_ERRNO;
    weak->has_map_secret = getentropy(&weak->map_secret, sizeof weak->map_secret) == 0;
    return weak->has_map_secret ? 0 : errno;
}
