#include "weak/ephemeron_hold.h"

#include "graph/hold.h"

void ephemerons_init(ephemeron_state *ephemerons, graph_state *graph) {
    ephemerons->graph = graph;
}

static bool can_settle(const ephemeron *pair) {
    return node_is_old(pair->entry.container->owner) && node_is_old(pair->entry.watched->target);
}

static list *list_of(ephemeron_state *ephemerons, const ephemeron *pair) {
    return pair->is_young ? &ephemerons->young : &ephemerons->settled;
}

void ephemeron_count_value(ephemeron_state *ephemerons, ephemeron *pair) {
    if (!pair->is_counted) {
        pair->is_counted = true;
        hold_begin(ephemerons->graph, pair->value);
    }
}

static void file_by_age(ephemeron_state *ephemerons, ephemeron *pair) {
    pair->is_young = !can_settle(pair);
    list_push_front(list_of(ephemerons, pair), &pair->in_age);
    if (!pair->is_young) {
        ephemeron_count_value(ephemerons, pair);
    }
}

void ephemeron_start_holding(ephemeron_state *ephemerons, ephemeron *pair, node *value) {
    pair->value = value;
    pair->is_counted = false;
    file_by_age(ephemerons, pair);
}

/* There is no barrier here. A dead ephemeron must shade nothing, and ephemerons_put applies it for a living
 * one. */
void ephemeron_stop_holding(ephemeron_state *ephemerons, ephemeron *pair) {
    list_remove(list_of(ephemerons, pair), &pair->in_age);
    if (pair->is_counted) {
        count_drop(ephemerons->graph, pair->value);
    }
}

void ephemeron_try_to_settle(ephemeron_state *ephemerons, ephemeron *pair) {
    assert(pair->is_young);
    if (can_settle(pair)) {
        list_remove(&ephemerons->young, &pair->in_age);
        file_by_age(ephemerons, pair);
    }
}

work_units ephemerons_lend_counts(ephemeron_state *ephemerons) {
    work_units done = 0;
    for (list_link *link = ephemerons->young.first; link; link = link->next, done += COST_WARM) {
        ephemeron_count_value(ephemerons, ephemeron_in_age(link));
    }
    return done;
}

void ephemerons_return_counts(ephemeron_state *ephemerons) {
    for (list_link *link = ephemerons->young.first; link; link = link->next) {
        ephemeron *const pair = ephemeron_in_age(link);
        if (pair->is_counted) {
            pair->is_counted = false;
            count_forget(ephemerons->graph, pair->value);
        }
    }
}

void ephemerons_start_walk(ephemeron_state *ephemerons) {
    list_rewind(&ephemerons->settled);
}

ephemeron *ephemerons_next_settled(ephemeron_state *ephemerons) {
    list_link *const link = list_advance(&ephemerons->settled);
    return link ? ephemeron_in_age(link) : NULL;
}
