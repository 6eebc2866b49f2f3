#include "collect/mark.h"

#include "collect/ephemerons.h"
#include "collect/finalizer.h"
#include "graph/count.h"
#include "graph/handle.h"
#include "graph/link_cache.h"
#include "graph/scope.h"
#include "memory/chunk.h"

enum { PREFETCHED = 16, TABLE_STEP_COST = 14 };

static work_units shade_batch(graph *world, const link_batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        shade(world, node_at(world, batch->ids[i]));
    }
    return batch->count;
}

static void shade_value(graph *world, const ephemeron *pair) {
    const weak_entry *const entry = &pair->entry;
    if (!entry_is_dead(entry) && major_keeps(entry->watched->target) &&
        major_keeps(entry->container->owner)) {
        shade(world, pair->value);
    }
}

/* Each step finds the set, watch or table anew, since it may have changed or gone since the last. */
static work_units scan_wide(collector *gc, wide_scan *scan) {
    graph *const world = &gc->world;
    watch *const as_key = watch_of(gc, scan->subject, WATCH_KEY);
    if (scan->stage == WIDE_LINKS) {
        const link_set *const set = links_set(world, scan->subject);
        link_batch batch;
        if (set && link_set_next(&world->memory, set, &scan->cursor, &batch)) {
            return shade_batch(world, &batch) + 1;
        }
        *scan = (wide_scan){.subject = scan->subject, .stage = WIDE_KEY};
        if (as_key) {
            list_rewind(&as_key->entries);
        }
    }
    if (scan->stage == WIDE_KEY && as_key && as_key->entries.cursor) {
        shade_value(world, ephemeron_in_watch(list_advance(&as_key->entries)));
        return TABLE_STEP_COST;
    }
    scan->stage = WIDE_TABLE;
    const table_entry *const next =
        node_is_weak(scan->subject, WEAK_EPHEMERONS)
            ? table_next(&weak_payload_of(scan->subject)->container->entries, scan->cursor)
            : NULL;
    if (next) {
        scan->cursor = next->key;
        shade_value(world, next->value.pointer);
    } else {
        scan->subject = NULL;
    }
    return TABLE_STEP_COST;
}

/* Without memory to put a wide node off, it is scanned in one piece. */
static NEVER_INLINE work_units scan_unusual(collector *gc, const node *subject) {
    graph *const world = &gc->world;
    if (!node_is_old(subject) || node_has(subject, NODE_FROZEN)) {
        return 1;
    }
    link_batch batch;
    links_next(world, subject, &(link_cursor){0}, &batch);
    work_units done = 1 + shade_batch(world, &batch);
    const bool is_wide = links_set(world, subject) || node_has(subject, NODE_WEAK_KEY) ||
                         node_is_weak(subject, WEAK_EPHEMERONS);
    if (is_wide && !id_stack_push(&world->memory, &gc->wide_nodes, id_of(subject))) {
        for (wide_scan scan = {.subject = subject}; scan.subject;) {
            done += scan_wide(gc, &scan);
        }
    }
    return done;
}

ALWAYS_INLINE work_units scan(collector *gc, const node *subject) {
    const uint32_t telling = NODE_OLD | NODE_FROZEN | NODE_SPILLED | NODE_WEAK_KEY | NODE_CONTAINER;
    if (UNLIKELY((subject->state & telling) != NODE_OLD)) {
        return scan_unusual(gc, subject);
    }
    work_units done = 1;
    for (size_t slot = 0; slot < INLINE_LINKS; slot++) {
        if (subject->links[slot].bits) {
            shade(&gc->world, node_at(&gc->world, subject->links[slot]));
            done++;
        }
    }
    return done;
}

/* A gray id may be that of a young node that a minor has freed since, in a block that is gone. */
static work_units drain_gray(collector *gc, work_units budget) {
    graph *const world = &gc->world;
    work_units done = 0;
    while (done < budget && !id_stack_is_empty(&world->gray)) {
        const node *group[PREFETCHED];
        const size_t most = min_size(PREFETCHED, budget - done);
        size_t count = 0;
        while (count < most && !id_stack_is_empty(&world->gray)) {
            const cell_id id = id_stack_pop(&world->memory, &world->gray);
            if (LIKELY(is_node_cell(&world->memory, id))) {
                group[count] = node_at(world, id);
                __builtin_prefetch(group[count++]);
            }
        }
        for (size_t i = 0; i < count; i++) {
            done += scan(gc, group[i]);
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
    return stack->watermark + 2;
}

static work_units shade_next_of_frame(graph *world) {
    frame *const holder = CONTAINER_OF(world->frames.cursor, frame, link);
    link_batch batch;
    if (link_set_next(&world->memory, &holder->held, &holder->mark_cursor, &batch)) {
        return shade_batch(world, &batch) + 1;
    }
    holder->mark_cursor = 0;
    list_advance(&world->frames);
    return 1;
}

/* Pinned nodes, and gray ones for which the stack had no memory, are found through flags on their blocks. */
static work_units visit_next_block(collector *gc) {
    graph *const world = &gc->world;
    block *const owner = block_walk_next(&world->memory);
    gc->major.walking_blocks = owner != NULL;
    if (!owner || !(owner->has_pinned || owner->needs_rescan)) {
        return 1;
    }
    const bool rescans = owner->needs_rescan;
    owner->needs_rescan = false;
    work_units done = owner->cell_count / 2U;
    for (const node *cell = NULL; (cell = block_node_after(world, owner, cell));) {
        if (rescans && is_marked(cell)) {
            done += scan_unusual(gc, cell);
        } else if (node_has(cell, NODE_PINNED)) {
            shade(world, cell);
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
    if (world->handles.cursor) {
        shade(world, CONTAINER_OF(list_advance(&world->handles), gc_handle, link)->held);
        return 2;
    }
    list *const waiting = gc->finalizers.ready.cursor ? &gc->finalizers.ready : &gc->finalizers.found;
    if (waiting->cursor) {
        shade(world, finalizer_at(list_advance(waiting))->object);
        return 2;
    }
    if (!gc->major.walking_blocks && world->gray_overflowed) {
        world->gray_overflowed = false;
        gc->major.walking_blocks = true;
        block_walk_start(&world->memory);
    }
    return gc->major.walking_blocks ? visit_next_block(gc) : 0;
}

void mark_start(collector *gc) {
    graph *const world = &gc->world;
    world->marking = true;
    list_rewind(&world->stacks);
    list_rewind(&world->frames);
    list_rewind(&world->handles);
    gc->major.walking_blocks = world->has_pinned;
    block_walk_start(&world->memory);
    for (size_t kind = 0; kind < GUARD_COUNT; kind++) {
        if (world->guards[kind]) {
            shade(world, world->guards[kind]);
        }
    }
    scan_unusual(gc, world->root);
}

work_units mark_some(collector *gc, work_units budget) {
    graph *const world = &gc->world;
    /* Not counted, or a program that changes links faster than slices come would keep marking from ending. */
    link_cache_flush(world);
    work_units done = 0;
    while (done < budget) {
        if (!id_stack_is_empty(&world->gray)) {
            done += drain_gray(gc, budget - done);
        } else if (gc->major.wide.subject) {
            /* A few steps at a time give the next drain something to prefetch. */
            do {
                done += scan_wide(gc, &gc->major.wide);
            } while (gc->major.wide.subject && done < budget && world->gray.length < PREFETCHED);
        } else if (!id_stack_is_empty(&gc->wide_nodes)) {
            gc->major.wide =
                (wide_scan){.subject = node_at(world, id_stack_pop(&world->memory, &gc->wide_nodes))};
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
