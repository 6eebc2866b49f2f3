#include "collect/mark.h"

#include "collect/ephemerons.h"
#include "collect/finalizer.h"
#include "graph/count.h"
#include "graph/frame.h"
#include "graph/handle.h"
#include "graph/link_cache.h"
#include "graph/scope.h"
#include "graph/usage.h"
#include "memory/chunk.h"

enum { PREFETCHED = 16 };

static work_units shade_batch(graph *world, const link_batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        shade(world, node_at(world, batch->ids[i]));
    }
    return batch->count * COST_SHADE;
}

static void shade_value(graph *world, const ephemeron *pair) {
    const weak_entry *const entry = &pair->entry;
    if (!entry_is_dead(entry) && major_keeps(entry->watched->target) &&
        major_keeps(entry->container->owner)) {
        shade(world, pair->value);
    }
}

/* An id that waits to be scanned may be that of a node which a minor or early freeing has taken since, in a
 * block that is gone. If the cell holds another old node by now, that one is black, and scanning does no
 * harm. */
static const node *old_node_at(const graph *world, cell_id id) {
    const bool is_node = is_node_cell(&world->memory, id) || id.bits == id_of(world->root).bits;
    return is_node && node_is_old(node_at(world, id)) ? node_at(world, id) : NULL;
}

static work_units scan_link_set(graph *world, const node *subject, wide_scan *scan) {
    const link_set *const set = links_set(world, subject);
    link_batch batch;
    if (set && link_set_next(&world->memory, set, &scan->cursor, &batch)) {
        return shade_batch(world, &batch) + COST_COLD;
    }
    scan->stage = WIDE_VALUE;
    scan->cursor = 0;
    return COST_WARM;
}

/* Visits one of the entries that name the node. Once it is stamped, an iteration will not pass it over. */
static work_units scan_watch(collector *gc, const node *subject, wide_scan *scan, watch_kind kind) {
    watch *const watched = watch_of(gc, subject, kind);
    if (watched && !scan->is_inside_watch) {
        list_rewind(&watched->entries);
    }
    list_link *const link = watched ? list_advance(&watched->entries) : NULL;
    if (link) {
        entry_stamp(gc, CONTAINER_OF(link, weak_entry, in_watch));
    }
    if (link && kind == WATCH_KEY) {
        shade_value(&gc->world, ephemeron_in_watch(link));
    }
    scan->is_inside_watch = link && watched->entries.cursor;
    scan->stage += !scan->is_inside_watch;
    return link ? COST_WEAK_ENTRY : watched ? COST_RECORD : 0;
}

/* Only for the keys that were scanned before the table was marked, which stamped their entries. A key that is
 * scanned later shades its values itself. */
static work_units scan_own_ephemerons(collector *gc, const node *subject, wide_scan *scan) {
    const table_entry *const next = node_is_weak(subject, WEAK_EPHEMERONS)
                                        ? table_next_stamped(&weak_payload_of(subject)->container->entries,
                                                             scan->cursor, gc->major.snapshots)
                                        : NULL;
    if (!next) {
        scan->subject.bits = 0;
        return 0;
    }
    scan->cursor = next->key;
    shade_value(&gc->world, next->value.pointer);
    return COST_RECORD;
}

/* Each step finds the node and its set, watch or table anew, since any may have changed or gone since the
 * last. */
static work_units scan_wide(collector *gc, wide_scan *scan) {
    const node *const subject = old_node_at(&gc->world, scan->subject);
    if (!subject) {
        scan->subject.bits = 0;
        return COST_WARM;
    }
    switch (scan->stage) {
    case WIDE_LINKS:
        return scan_link_set(&gc->world, subject, scan);
    case WIDE_VALUE:
        return scan_watch(gc, subject, scan, WATCH_VALUE);
    case WIDE_KEY:
        return scan_watch(gc, subject, scan, WATCH_KEY);
    default:
        return scan_own_ephemerons(gc, subject, scan);
    }
}

/* Without memory to put a wide node off, it is scanned in one piece. */
static NEVER_INLINE work_units scan_unusual(collector *gc, const node *subject) {
    graph *const world = &gc->world;
    if (!node_is_old(subject) || node_has(subject, NODE_FROZEN)) {
        return 0;
    }
    link_batch batch;
    links_next(world, subject, &(link_cursor){0}, &batch);
    work_units done = shade_batch(world, &batch);
    done += node_has(subject, NODE_SPILLED) ? COST_COLD : 0;
    const bool is_wide = links_set(world, subject) || node_has(subject, NODE_WEAK_VALUE | NODE_WEAK_KEY) ||
                         node_is_weak(subject, WEAK_EPHEMERONS);
    if (is_wide && !id_stack_push(&world->memory, &gc->wide_nodes, id_of(subject))) {
        for (wide_scan scan = {.subject = id_of(subject)}; scan.subject.bits;) {
            done += scan_wide(gc, &scan);
        }
    }
    return done;
}

/* In the same 4 KiB, which the processor has most likely fetched already, as it has their mark bits. */
ALWAYS_INLINE bool are_neighbours(cell_id left, cell_id right) {
    return (left.bits ^ right.bits) < 4096 / GRANULE_SIZE;
}

/* Leaves out the cost of fetching the node. */
ALWAYS_INLINE work_units scan(collector *gc, const node *subject) {
    const uint32_t telling =
        NODE_OLD | NODE_FROZEN | NODE_SPILLED | NODE_WEAK_VALUE | NODE_WEAK_KEY | NODE_CONTAINER;
    if (UNLIKELY((subject->state & telling) != NODE_OLD)) {
        return scan_unusual(gc, subject);
    }
    work_units done = 0;
    for (size_t slot = 0; slot < INLINE_LINKS; slot++) {
        if (subject->links[slot].bits) {
            shade(&gc->world, node_at(&gc->world, subject->links[slot]));
            done += are_neighbours(id_of(subject), subject->links[slot]) ? 0 : COST_SHADE;
        }
    }
    return done;
}

/* Tables are shared and partly empty, so these are only the usual sizes. */
static size_t side_bytes_of(const collector *gc, const node *subject) {
    enum { ARRAY_LINK_BYTES = 8, RECORD_BYTES = 96, WEAK_ENTRY_BYTES = 2 * RECORD_BYTES };
    const bool has_entries = node_has(subject, NODE_CONTAINER) && !node_is_weak(subject, WEAK_REF);
    const link_set *const set = links_set(&gc->world, subject);
    size_t bytes = set ? set->entries.count * TABLE_KEY_BYTES
                       : excess(links_count(&gc->world, subject), INLINE_LINKS) * ARRAY_LINK_BYTES;
    bytes += node_has(subject, NODE_NOTED) ? TABLE_KEY_BYTES : 0;
    bytes += node_has(subject, NODE_FINALIZER) ? RECORD_BYTES : 0;
    bytes += node_has(subject, NODE_WEAK_KEY) ? WEAK_ENTRY_BYTES : 0;
    return bytes + (has_entries ? weak_payload_of(subject)->container->entries.count * WEAK_ENTRY_BYTES : 0);
}

static NEVER_INLINE void count_revived(collector *gc, const node *const *group, size_t count) {
    for (const node *const *next = group; next < group + count; next++) {
        if (node_is_old(*next)) {
            gc->major.revived_bytes +=
                node_cell_size(&gc->world, *next) + usage_beyond_cell(&gc->world, *next);
            gc->major.revived_side_bytes += side_bytes_of(gc, *next);
        }
    }
}

/* A gray id may be stale, as in old_node_at. */
static work_units drain_gray(collector *gc, work_units budget) {
    graph *const world = &gc->world;
    work_units done = 0;
    cell_id previous = {0};
    while (done < budget && !id_stack_is_empty(&world->gray)) {
        const node *group[PREFETCHED];
        const size_t most = min_size(PREFETCHED, 1 + (budget - done) / COST_COLD);
        size_t count = 0;
        for (size_t taken = 0; taken < most && !id_stack_is_empty(&world->gray); taken++) {
            const cell_id id = id_stack_pop(&world->memory, &world->gray);
            done += are_neighbours(id, previous) ? 2 * COST_WARM : COST_COLD;
            previous = id;
            if (LIKELY(is_node_cell(&world->memory, id))) {
                group[count] = node_at(world, id);
                __builtin_prefetch(group[count++]);
            }
        }
        for (size_t i = 0; i < count; i++) {
            done += scan(gc, group[i]);
        }
        if (gc->major.phase == PHASE_REVIVE) {
            count_revived(gc, group, count);
        }
    }
    return done;
}

/* Entries above the watermark came after the snapshot. */
static work_units shade_stack(graph *world, const gc_stack *stack) {
    for (size_t at = 0; at < stack->watermark; at++) {
        if (!entry_is_marker(stack->entries[at])) {
            shade(world, node_at(world, stack->entries[at]));
        }
    }
    return COST_CHASED + stack->watermark * COST_SHADE;
}

static work_units shade_next_of_frame(graph *world) {
    frame *const holder = CONTAINER_OF(world->frames.cursor, frame, link);
    link_batch batch;
    if (link_set_next(&world->memory, &holder->held, &holder->mark_cursor, &batch)) {
        return shade_batch(world, &batch) + COST_COLD;
    }
    holder->mark_cursor = 0;
    list_advance(&world->frames);
    return COST_CHASED;
}

/* Pinned nodes, and gray ones for which the stack had no memory, are found through flags on their blocks. */
static work_units visit_next_block(collector *gc) {
    graph *const world = &gc->world;
    block *const owner = block_walk_next(&world->memory);
    gc->major.walking_blocks = owner != NULL;
    if (!owner || !(owner->has_pinned || owner->needs_rescan)) {
        return COST_WARM;
    }
    const bool rescans = owner->needs_rescan;
    owner->needs_rescan = false;
    work_units done = (work_units)owner->cell_count * COST_WARM;
    for (const node *cell = NULL; (cell = block_node_after(world, owner, cell));) {
        if (rescans && is_marked(cell)) {
            done += scan_unusual(gc, cell);
        } else if (node_has(cell, NODE_PINNED)) {
            shade(world, cell);
        }
    }
    return done;
}

/* A guarded node that nothing else has led to may be dead as soon as its call ends. */
static work_units shade_guards(graph *world) {
    work_units done = 0;
    for (size_t kind = 0; kind < GUARD_COUNT; kind++) {
        if (world->guards[kind] && !major_keeps(world->guards[kind])) {
            shade(world, world->guards[kind]);
            world->cycle_suspects++;
            done += COST_SHADE;
        }
    }
    return done;
}

/* Returns 0 when there is nothing left. */
static work_units visit_next_root(collector *gc) {
    graph *const world = &gc->world;
    if (world->stacks.cursor) {
        return shade_stack(world, CONTAINER_OF(list_advance(&world->stacks), gc_stack, link));
    }
    if (world->frames.cursor) {
        return shade_next_of_frame(world);
    }
    if (world->dropped_frames.first) {
        return frames_release(world, HOLDS_DROPPED, 1);
    }
    const work_units dropped = handles_drop_one_stale(world);
    if (dropped > 0) {
        return dropped;
    }
    if (world->handles.cursor) {
        shade(world, CONTAINER_OF(list_advance(&world->handles), gc_handle, link)->held);
        return COST_CHASED + COST_SHADE;
    }
    list *const waiting = gc->finalizers.ready.cursor ? &gc->finalizers.ready : &gc->finalizers.found;
    if (waiting->cursor) {
        shade(world, finalizer_at(list_advance(waiting))->object);
        return COST_CHASED + COST_SHADE;
    }
    if (!gc->major.walking_blocks && world->gray_overflowed) {
        world->gray_overflowed = false;
        gc->major.walking_blocks = true;
        block_walk_start(&world->memory);
    }
    return gc->major.walking_blocks ? visit_next_block(gc) : shade_guards(world);
}

void mark_start(collector *gc) {
    graph *const world = &gc->world;
    world->marking = true;
    list_rewind(&world->stacks);
    list_rewind(&world->frames);
    list_rewind(&world->handles);
    gc->major.walking_blocks = world->has_pinned;
    block_walk_start(&world->memory);
    scan_unusual(gc, world->root);
}

work_units mark_some(collector *gc, work_units budget) {
    graph *const world = &gc->world;
    /* No part of the budget, or a program that changes links faster than slices come would keep marking from
     * ending. */
    link_cache_flush(world);
    work_units done = 0;
    while (done < budget) {
        if (!id_stack_is_empty(&world->gray)) {
            done += drain_gray(gc, budget - done);
        } else if (gc->major.wide.subject.bits) {
            /* A few steps at a time give the next drain something to prefetch. */
            do {
                done += scan_wide(gc, &gc->major.wide);
            } while (gc->major.wide.subject.bits && done < budget && world->gray.length < PREFETCHED);
        } else if (!id_stack_is_empty(&gc->wide_nodes)) {
            gc->major.wide = (wide_scan){.subject = id_stack_pop(&world->memory, &gc->wide_nodes)};
        } else {
            const work_units root_work = visit_next_root(gc);
            if (root_work == 0) {
                break;
            }
            done += root_work;
        }
    }
    return done;
}
