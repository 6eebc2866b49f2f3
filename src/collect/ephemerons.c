#include "collect/ephemerons.h"

#include "collect/freeze.h"
#include "collect/promote.h"

/* A table past this turns old, so that no minor scans it. */
enum { YOUNG_TABLE_MAX = 256 };

static bool can_settle(const ephemeron *pair) {
    return node_is_old(pair->entry.container->owner) && node_is_old(pair->entry.watched->target);
}

void ephemeron_count_value(collector *gc, ephemeron *pair) {
    if (!pair->counted) {
        pair->counted = true;
        count_up(&gc->world, pair->value);
    }
}

static void file(collector *gc, ephemeron *pair) {
    pair->young = !can_settle(pair);
    list_push_front(pair->young ? &gc->weak.young_ephemerons : &gc->weak.settled_ephemerons, &pair->in_age);
    if (!pair->young) {
        ephemeron_count_value(gc, pair);
    }
}

bool ephemerons_put(collector *gc, weak_container *pairs, node *key, node *value) {
    weak_entry *const known = entry_of_target(gc, pairs, key);
    if (known) {
        barrier(&gc->world, CONTAINER_OF(known, ephemeron, entry)->value);
    }
    if (!value) {
        if (known) {
            entry_remove(gc, known);
        }
        return true;
    }
    /* While its key or its table is young, a minor visits an entry three times, and may end it. */
    promote_or_charge_minor(gc, key, 3 * COST_COLD + COST_RECORD);
    promote_or_charge_minor(gc, pairs->owner, 3 * COST_COLD + COST_RECORD);
    weak_entry *const entry = entry_put(gc, pairs, node_key(&gc->world, key), key, sizeof(ephemeron));
    if (!entry) {
        return false;
    }
    ephemeron *const pair = CONTAINER_OF(entry, ephemeron, entry);
    pair->value = value;
    pair->counted = false;
    thaw(gc, pairs->owner);
    file(gc, pair);
    if (!node_is_old(pairs->owner) && pairs->entries.count > YOUNG_TABLE_MAX) {
        promote_early(gc, pairs->owner);
    }
    return true;
}

node *ephemerons_get(collector *gc, const weak_container *pairs, const node *key) {
    weak_entry *const entry = entry_of_target(gc, pairs, key);
    return entry ? weak_hold(gc, CONTAINER_OF(entry, ephemeron, entry)->value) : NULL;
}

node *ephemerons_next(collector *gc, const weak_container *pairs, table_key *cursor, node **key) {
    for (const weak_entry *entry; (entry = entry_next(gc, pairs, cursor));) {
        node *const target = entry->watched->target;
        if (target && !is_doomed(gc, target)) {
            *key = weak_hold(gc, target);
            return weak_hold(gc, ((const ephemeron *)entry)->value);
        }
    }
    return NULL;
}

work_units ephemerons_settle(collector *gc) {
    list *const young = &gc->weak.young_ephemerons;
    work_units done = 0;
    list_rewind(young);
    for (list_link *link; (link = list_advance(young)); done += COST_COLD) {
        ephemeron *const pair = ephemeron_in_age(link);
        if (entry_is_dead(&pair->entry)) {
            entry_remove(gc, &pair->entry);
            done += COST_RECORD;
        } else if (can_settle(pair)) {
            list_remove(young, link);
            file(gc, pair);
        }
    }
    return done;
}

/* Entries that were dead already go too: the sweep may free the values that they count. */
work_units ephemerons_clear_unmarked(collector *gc, work_units budget) {
    work_units done = 0;
    for (list_link *link; done < budget && (link = list_advance(&gc->weak.settled_ephemerons));) {
        weak_entry *const entry = &ephemeron_in_age(link)->entry;
        done += COST_RECORD;
        if (entry_is_dead(entry) || !major_keeps(entry->watched->target) ||
            !major_keeps(entry->container->owner)) {
            entry_remove(gc, entry);
            done += COST_WEAK_ENTRY;
        }
    }
    return done;
}
