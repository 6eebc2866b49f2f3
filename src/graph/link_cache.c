#include "graph/link_cache.h"

#include "graph/count.h"
#include "graph/links.h"
#include "graph/payload.h"

/* The link to a permanent node may be missing because it could not be recorded. */
static gc_error report_missing(graph *world, const node *parent, const node *prev) {
    if (node_has(prev, NODE_PINNED)) {
        return GC_OK;
    }
    if (parent == world->root) {
        return report(&world->errors, GC_ERR_LINK, "gc_link", "the root has no link to %p to remove",
                      payload_of(world, prev));
    }
    return report(&world->errors, GC_ERR_LINK, "gc_link", "%p has no link to %p to remove",
                  payload_of(world, parent), payload_of(world, prev));
}

gc_error link_apply(graph *world, node *parent, node *prev, node *now) {
    const bool counted = node_is_old(parent);
    gc_error outcome = GC_OK;
    if (prev && !links_remove(world, parent, prev)) {
        outcome = report_missing(world, parent, prev);
    } else if (prev && counted) {
        count_down(world, prev);
    }
    if (now && !links_add(world, parent, now)) {
        node_pin(world, now);
        outcome =
            report(&world->errors, GC_ERR_NO_MEMORY, "gc_link",
                   "no memory to record a link to %p, which is now kept for good", payload_of(world, now));
    } else if (now && counted) {
        count_up(world, now);
    }
    return outcome;
}

/* The calls read the nodes, but not their spills. Fetching these together overlaps the cache misses. */
static void prefetch_spills(const graph *world, const link_change *change, const link_change *end) {
    for (; change < end; change++) {
        if (node_has(change->parent, NODE_SPILLED)) {
            __builtin_prefetch(cell_at(&world->memory, change->parent->links[SPILL_SLOT]), 1);
        }
    }
}

/* The same for the words of one link set, if it is too large to stay in the processor's cache. */
static void prefetch_members(const graph *world, const link_set *set, const link_change *first,
                             const link_change *end) {
    for (const link_change *change = first; change < end; change++) {
        if (change->parent == first->parent) {
            link_set_prefetch(&world->memory, set, id_of(change->prev ? change->prev : change->now));
        }
    }
}

typedef struct {
    const link_change *end;
    bool prefetched_spills;
    bool prefetched_members;
} flush_state;

/* Returns true if it has only changed the link, and the counts are still to do. */
static NEVER_INLINE bool apply_outside_node(graph *world, const link_change *change, flush_state *flush) {
    enum { CACHED_WORDS_MAX = 4096 };
    const link_set *const set = links_set(world, change->parent);
    if (set && set->entries.count > CACHED_WORDS_MAX && !flush->prefetched_members) {
        prefetch_members(world, set, change, flush->end);
        flush->prefetched_members = true;
    }
    if (!set && change->prev && change->now) {
        if (!flush->prefetched_spills) {
            prefetch_spills(world, change, flush->end);
            flush->prefetched_spills = true;
        }
        if (links_replace_in_array(world, change->parent, change->prev, change->now)) {
            return true;
        }
    }
    link_apply(world, change->parent, change->prev, change->now);
    world->upkeep_work += COST_TABLE;
    return false;
}

ALWAYS_INLINE void apply_all(graph *world, bool marking) {
    const link_change *const end = world->cache_next;
    /* An error handler that inspects the heap must not apply them again. */
    world->cache_next = world->link_cache;
    flush_state flush = {.end = end};
    for (const link_change *change = world->link_cache; change < end; change++) {
        node *const prev = change->prev;
        node *const now = change->now;
        if (UNLIKELY(!node_replace_link(change->parent, id_of(prev), id_of(now))) &&
            !apply_outside_node(world, change, &flush)) {
            continue;
        }
        if (now) {
            count_up(world, now);
        }
        if (prev) {
            if (marking && node_is_old(prev)) {
                shade(world, prev);
            }
            count_drop(world, prev);
        }
    }
}

NEVER_INLINE void link_cache_flush(graph *world) {
    if (link_cache_length(world) == 0) {
        return;
    }
    /* The calls have just read the nodes. */
    world->upkeep_work += link_cache_length(world) * 2 * COST_WARM;
    if (world->marking) {
        apply_all(world, true);
    } else {
        apply_all(world, false);
    }
}
