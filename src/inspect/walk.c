#include "inspect/walk.h"

#include "inspect/uses.h"
#include "schedule/scheduler.h"

#include <stdlib.h>
#include <string.h>

static size_t index_of(const space_state *space, const block *owner) {
    return rank_of(space_map(space), id_of(block_start(owner))) >> ID_BLOCK_SHIFT;
}

/* One allocation holds the pointers, then the numbers. */
bool node_map_init(node_map *map, const space_state *space) {
    *map = (node_map){.space = space};
    size_t blocks = 1;
    size_t cells = 0;
    for (const block *owner = NULL; (owner = chunks_block_after(&space->pages.runs.chunks, owner));) {
        blocks = max_size(blocks, index_of(space, owner) + 1);
        cells += owner->cell_count;
    }
    map->by_block = calloc(1, blocks * sizeof *map->by_block + cells * sizeof(uint32_t));
    if (!map->by_block) {
        return false;
    }
    uint32_t *numbers = (uint32_t *)(void *)(map->by_block + blocks);
    for (const block *owner = NULL; (owner = chunks_block_after(&space->pages.runs.chunks, owner));) {
        map->by_block[index_of(space, owner)] = numbers;
        numbers += owner->cell_count;
    }
    return true;
}

void node_map_free(node_map *map) {
    free((void *)map->by_block);
}

/* Edges. */

/* A handle that has been released is no root, though its hold has yet to be dropped. Other threads only add
 * at the head of the posted chain, so what follows the head that is read here stays as it is. */
static bool find_released_handles(heap_walk *walk) {
    const handle_state *const handles = &walk->heap->handles;
    const gc_handle *const chains[] = {handles->taken[0], handles->taken[1],
                                       handles->box ? atomic_load(&handles->box->posted) : NULL};
    size_t count = 0;
    for (size_t i = 0; i < sizeof chains / sizeof *chains; i++) {
        for (const gc_handle *handle = chains[i]; handle; handle = handle->next_posted) {
            count++;
        }
    }
    walk->released_handles = calloc(count + 1, sizeof(uintptr_t));
    if (!walk->released_handles) {
        return false;
    }
    for (size_t i = 0; i < sizeof chains / sizeof *chains; i++) {
        for (const gc_handle *handle = chains[i]; handle; handle = handle->next_posted) {
            walk->released_handles[walk->released_count++] = (uintptr_t)handle;
        }
    }
    qsort(walk->released_handles, count, sizeof(uintptr_t), compare_addresses);
    return true;
}

static void emit(edge_visitor to, edge found) {
    if (found.target) {
        to.take(to.context, &found);
    }
}

static void each_link(const graph_state *graph, const node *parent, edge_kind kind, edge_visitor to) {
    FOR_EACH_CHILD (child, &graph->space, parent, CHILDREN_ANY) {
        emit(to, (edge){.kind = kind, .target = child.target});
    }
}

static void each_field(const space_state *space, const node *typed, edge_visitor to) {
    const void *const *const fields = payload_of(space, typed);
    for (word_range row = fields_range_from(typed, 0); row.first < row.end;
         row = fields_range_from(typed, row.end)) {
        for (size_t word = row.first; word < row.end; word++) {
            const char *const name = type_field_at(fields_type(typed), word)->name;
            emit(to, (edge){.kind = EDGE_LINK,
                            .target = field_child(space, field_load(&fields[word])),
                            .field = *name ? name : NULL});
        }
    }
}

static void each_handle(const heap_walk *walk, edge_visitor to) {
    for (list_link *link = walk->heap->handles.all.last; link; link = link->prev) {
        const gc_handle *const handle = CONTAINER_OF(link, gc_handle, link);
        if (!bsearch(&(uintptr_t){(uintptr_t)handle}, walk->released_handles, walk->released_count,
                     sizeof(uintptr_t), compare_addresses)) {
            emit(to, (edge){.kind = EDGE_HANDLE, .target = handle->held, .handle = handle});
        }
    }
}

static void tally_use(void *tallies, const node *target) {
    ++*node_map_at(tallies, target);
}

/* A use that lies in no object is shown as a handle, which only says what kind of root it is. Without memory
 * all are taken to. */
static void each_outer_use(const heap_walk *walk, edge_visitor to) {
    static const gc_handle as_slot = {.kind = HANDLE_OF_SLOT};
    const space_state *const space = &walk->graph->space;
    node_map inner;
    const bool has_memory = node_map_init(&inner, space);
    for (const node *next = NULL; has_memory && (next = space_node_after(space, next));) {
        uses_in(walk->heap, next, (use_visitor){tally_use, &inner});
    }
    for (const node *next = NULL; (next = space_node_after(space, next));) {
        if (uses_of(walk->heap, next) > (has_memory ? *node_map_at(&inner, next) : 0)) {
            emit(to, (edge){.kind = EDGE_HANDLE, .target = next, .handle = &as_slot});
        }
    }
    node_map_free(&inner);
}

static void emit_use(void *to, const node *target) {
    emit(*(edge_visitor *)to, (edge){.kind = EDGE_LINK, .target = target});
}

static void each_scope_entry(const graph_state *graph, const gc_stack *stack, edge_visitor to) {
    edge found = {.kind = EDGE_SCOPE, .stack = stack};
    for (const frame *packed = stack->frames; packed; packed = packed->outer) {
        found.depth = packed->depth;
        link_batch batch;
        for (link_set_cursor cursor = {0}; link_set_next(&graph->space, &packed->held, &cursor, &batch);) {
            for (size_t i = 0; i < batch.count; i++) {
                found.target = node_at(&graph->space, batch.ids[i]);
                emit(to, found);
            }
        }
    }
    found.depth = stack->packed_depth;
    for (size_t at = 0; at < stack->scopes.top; at++) {
        if (stack_entry_is_marker(stack->scopes.entries[at])) {
            found.depth++;
        } else {
            found.target = node_at(&graph->space, stack->scopes.entries[at]);
            emit(to, found);
        }
    }
}

static void each_finalizer(const gc_heap *heap, edge_kind kind, edge_visitor to) {
    const table *const records = &heap->finalizers.records;
    for (const table_entry *next = table_next(records, 0); next; next = table_next(records, next->key)) {
        const finalizer_record *const record = next->value.pointer;
        if (record->is_waiting == (kind == EDGE_WAITING)) {
            emit(to, (edge){.kind = kind, .target = record->object});
        }
    }
}

void walk_roots(const heap_walk *walk, edge_kind kind, edge_visitor to) {
    const graph_state *const graph = walk->graph;
    switch (kind) {
    case EDGE_ROOT:
        each_link(graph, graph->root, kind, to);
        break;
    case EDGE_HANDLE:
        each_handle(walk, to);
        if (heap_has_owned(walk->heap)) {
            each_outer_use(walk, to);
        }
        break;
    case EDGE_SCOPE:
        for (list_link *link = walk->heap->mutator.stacks.all.first; link; link = link->next) {
            each_scope_entry(graph, CONTAINER_OF(link, gc_stack, link), to);
        }
        break;
    case EDGE_CALL:
        for (size_t guard = 0; guard < GUARD_COUNT; guard++) {
            emit(to, (edge){.kind = kind, .target = walk->heap->mutator.guards.held[guard]});
        }
        break;
    case EDGE_PERMANENT:
        for (const node *subject = NULL; (subject = space_node_after(&graph->space, subject));) {
            if (node_has(subject, NODE_FROZEN | NODE_PINNED) && !node_is_owned(subject)) {
                emit(to, (edge){.kind = kind, .target = subject});
            }
        }
        break;
    default:
        each_finalizer(walk->heap, kind, to);
    }
}

static void each_entry(const weak_container *container, edge_visitor to) {
    const table *const entries = &container->entries;
    for (const table_entry *next = table_next(entries, 0); next; next = table_next(entries, next->key)) {
        const node *const target = ((const weak_entry *)next->value.pointer)->watched->target;
        emit(to, (edge){.kind = EDGE_WEAK, .target = target});
        if (target && container->kind == WEAK_EPHEMERONS) {
            const ephemeron *const pair = next->value.pointer;
            emit(to, (edge){.kind = EDGE_TABLE_TO_VALUE, .target = pair->value, .partner = target});
        }
    }
}

void walk_edges(const heap_walk *walk, const node *source, edge_visitor to) {
    if (node_has(source, NODE_TYPED)) {
        each_field(&walk->graph->space, source, to);
    } else if (!node_is_owned(source)) {
        each_link(walk->graph, source, EDGE_LINK, to);
    }
    uses_in(walk->heap, source, (use_visitor){emit_use, &to});
    const watch *const as_key = watch_of(&walk->heap->weak, source, WATCH_KEY);
    for (list_link *link = as_key ? as_key->entries.first : NULL; link; link = link->next) {
        const ephemeron *const pair = ephemeron_of(weak_entry_in_watch(link));
        const node *const owner = pair->entry.container->owner;
        if (owner) {
            emit(to, (edge){.kind = EDGE_KEY_TO_VALUE, .target = pair->value, .partner = owner});
        }
    }
    if (node_is_weak(source, WEAK_REF)) {
        const watch *const referent = weak_payload_of(source)->referent;
        emit(to, (edge){.kind = EDGE_WEAK, .target = referent ? referent->target : NULL});
    } else if (node_has(source, NODE_CONTAINER)) {
        each_entry(weak_payload_of(source)->container, to);
    }
}

/* The walk. */

static void reach(void *context, const edge *found) {
    heap_walk *const walk = context;
    if (walk_follows(walk, found) && !walk_reached(walk, found->target)) {
        *node_map_at(&walk->reached_by, found->target) = walk->origin;
        walk->order[walk->count++] = id_of(found->target);
    }
}

static void reach_from_roots(heap_walk *walk, edge_kind first, edge_kind last) {
    const edge_visitor to = {reach, walk};
    size_t next = walk->count;
    for (edge_kind kind = first; kind <= last; kind++) {
        walk->origin = 1 + kind;
        walk_roots(walk, kind, to);
    }
    for (; next < walk->count; next++) {
        walk->origin = walk->order[next].bits;
        walk_edges(walk, walk_node(walk, next), to);
    }
}

bool walk_open(heap_walk *walk, gc_heap *heap) {
    scheduler_count_every_hold(heap);
    *walk = (heap_walk){.heap = heap, .graph = &heap->graph, .names.leaves_placeholders = is_shared(heap)};
    walk->order = malloc((heap_size_of(heap).objects + 1) * sizeof *walk->order);
    if (!walk->order || !find_released_handles(walk) ||
        !node_map_init(&walk->reached_by, &heap->graph.space)) {
        return false;
    }
    /* A chain from the program's own roots explains more than any that starts at the collector's. */
    reach_from_roots(walk, EDGE_ROOT, EDGE_SCOPE);
    reach_from_roots(walk, EDGE_CALL, EDGE_PERMANENT);
    walk->live = walk->count;
    return true;
}

void walk_add_finalizable(heap_walk *walk) {
    reach_from_roots(walk, EDGE_ARMED, EDGE_ARMED);
}

void walk_close(heap_walk *walk) {
    free(walk->order);
    free(walk->released_handles);
    node_map_free(&walk->reached_by);
    names_free(&walk->names);
}

pointer_scan pointer_scan_of(const graph_state *graph, const node *source) {
    const size_t size = node_has(source, NODE_CONTAINER) || node_is_heir(&graph->space, source)
                            ? 0
                            : payload_size(&graph->payloads, source);
    return (pointer_scan){.payloads = &graph->payloads, .bytes = {payload_of(&graph->space, source), size}};
}

/* Each word is copied, and only the copy is declared set. So Memcheck does not object to this read of unset
 * bytes, but still catches one by the program. */
bool pointer_scan_next(pointer_scan *scan) {
    while (scan->next + sizeof(uintptr_t) <= scan->bytes.capacity) {
        uintptr_t word = 0;
        scan->offset = scan->next;
        scan->next += sizeof word;
        memcpy(&word, (const char *)scan->bytes.address + scan->offset, sizeof word);
        poison_allow(&word, sizeof word);
        scan->target = word ? node_containing(scan->payloads, without_tag(word)) : NULL;
        if (scan->target) {
            return true;
        }
    }
    return false;
}
