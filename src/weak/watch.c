#include "weak/watch.h"

#include "mutator/charge.h"

static const node_flags flag_of_kind[WATCH_KINDS] = {
    [WATCH_VALUE] = NODE_WEAK_VALUE, [WATCH_KEY] = NODE_WEAK_KEY};

void watches_init(watch_state *watches, graph_state *graph) {
    watches->graph = graph;
}

watch *watch_of(const watch_state *watches, const node *target, watch_kind kind) {
    if (!node_has(target, flag_of_kind[kind])) {
        return NULL;
    }
    return table_get(&watches->by_target[kind], node_key(&watches->graph->space, target)).pointer;
}

watch *watch_acquire(watch_state *watches, mutator_state *mutator, node *target, watch_kind kind) {
    space_state *const space = &watches->graph->space;
    watch *watched = watch_of(watches, target, kind);
    charge_weak_record(mutator, target, COST_RECORD);
    if (!watched) {
        watched = space_alloc(space, sizeof *watched);
        table_value *const slot =
            watched ? table_insert(&space->tables, &watches->by_target[kind], node_key(space, target)) : NULL;
        if (!slot) {
            space_free(space, watched, sizeof *watched);
            return NULL;
        }
        *watched = (watch){.target = target, .kind = kind};
        slot->pointer = watched;
        node_set(target, flag_of_kind[kind]);
    }
    watched->references++;
    return watched;
}

static void detach_from_target(watch_state *watches, watch *watched) {
    space_state *const space = &watches->graph->space;
    table_remove(&space->tables, &watches->by_target[watched->kind], node_key(space, watched->target));
    node_clear(watched->target, flag_of_kind[watched->kind]);
    watched->target = NULL;
}

static void free_if_unused(watch_state *watches, watch *watched) {
    if (watched->references > 0 || watched->entries.first) {
        return;
    }
    if (watched->target) {
        detach_from_target(watches, watched);
    }
    space_free(&watches->graph->space, watched, sizeof *watched);
}

void watch_release(watch_state *watches, watch *watched) {
    assert(watched->references > 0);
    watched->references--;
    free_if_unused(watches, watched);
}

void watch_add_entry(watch *watched, list_link *entry) {
    assert(watched->target);
    list_push_front(&watched->entries, entry);
    watched->entry_count++;
}

void watch_remove_entry(watch_state *watches, watch *watched, list_link *entry) {
    list_remove(&watched->entries, entry);
    watched->entry_count--;
    free_if_unused(watches, watched);
}

work_units watch_kill(watch_state *watches, watch *watched) {
    if (!watched) {
        return 0;
    }
    detach_from_target(watches, watched);
    if (watched->entries.first) {
        watched->references++;
        watched->next_dead = watches->dead;
        watches->dead = watched;
    } else {
        free_if_unused(watches, watched);
    }
    return COST_RECORD;
}

void watch_bury_first(watch_state *watches) {
    watch *const first = watches->dead;
    assert(!first->entries.first);
    watches->dead = first->next_dead;
    watch_release(watches, first);
}
