#include "weak/ephemerons.h"

#include "graph/permanent.h"
#include "mutator/charge.h"

enum {
    /* A table with more entries than this turns old, so that no minor has to scan it. */
    YOUNG_TABLE_MAX = 256,
    /* A minor visits a young ephemeron up to three times, and may have to remove it. */
    COST_YOUNG_EPHEMERON = 3 * COST_COLD + COST_RECORD
};

bool ephemerons_put(weak_state *weak, mutator_state *mutator, weak_container *pairs, node *key, node *value) {
    graph_state *const graph = weak->graph;
    weak_entry *const known = entry_of_target(weak, pairs, key);
    if (known && mutator->caller) {
        hold_for_epoch(graph, ephemeron_of(known)->value);
    } else if (known) {
        barrier(&graph->marks, ephemeron_of(known)->value);
    }
    if (!value) {
        if (known) {
            entry_remove(weak, known);
        }
        return true;
    }
    promote_or_charge_minor(mutator, key, COST_YOUNG_EPHEMERON);
    promote_or_charge_minor(mutator, pairs->owner, COST_YOUNG_EPHEMERON);
    weak_entry *const entry =
        entry_put(weak, mutator, pairs, node_key(&graph->space, key), key, sizeof(ephemeron));
    if (!entry) {
        return false;
    }
    node_thaw(graph, pairs->owner);
    ephemeron_start_holding(&weak->ephemerons, ephemeron_of(entry), value);
    if (!node_is_old(pairs->owner) && pairs->entries.count > YOUNG_TABLE_MAX) {
        promote_early(graph, pairs->owner);
    }
    return true;
}

node *ephemerons_get(const weak_state *weak, mutator_state *mutator, const weak_container *pairs,
                     const node *key) {
    weak_entry *const entry = entry_of_target(weak, pairs, key);
    return entry ? weak_hold(mutator, ephemeron_of(entry)->value) : NULL;
}

node *ephemerons_next(weak_state *weak, mutator_state *mutator, const weak_container *pairs,
                      table_key *cursor, node **key) {
    for (weak_entry *entry; (entry = entry_next(weak, pairs, cursor));) {
        node *const target = entry->watched->target;
        if (target && !is_doomed(&weak->graph->marks, target)) {
            *key = weak_hold(mutator, target);
            return weak_hold(mutator, ephemeron_of(entry)->value);
        }
    }
    return NULL;
}

work_units ephemerons_settle(weak_state *weak) {
    work_units done = 0;
    for (list_link *link = weak->ephemerons.young.first; link; done += COST_COLD) {
        ephemeron *const pair = ephemeron_in_age(link);
        link = link->next;
        if (entry_is_dead(&pair->entry)) {
            entry_remove(weak, &pair->entry);
            done += COST_RECORD;
        } else {
            ephemeron_try_to_settle(&weak->ephemerons, pair);
        }
    }
    return done;
}

/* Those that died earlier and only wait to be purged go too. The sweep may free their values, and after that
 * there would be no count to lower. */
work_units ephemerons_clear_unmarked(weak_state *weak, work_units budget) {
    work_units done = 0;
    for (ephemeron *pair; done < budget && (pair = ephemerons_next_settled(&weak->ephemerons));) {
        done += COST_RECORD;
        if (!major_keeps_ephemeron(pair)) {
            entry_remove(weak, &pair->entry);
            done += COST_WEAK_ENTRY;
        }
    }
    return done;
}
