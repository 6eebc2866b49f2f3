#include "inspect/edges.h"

#include "inspect/addresses.h"

#include <stdlib.h>

const char *const root_names[EDGE_ARMED] = {[EDGE_ROOT] = "(root)",
                                            [EDGE_HANDLE] = "(handles)",
                                            [EDGE_SCOPE] = "(scopes)",
                                            [EDGE_CALL] = "(running call)",
                                            [EDGE_WAITING] = "(waiting finalizers)",
                                            [EDGE_PERMANENT] = "(permanent)"};

/* A handle that has been released is no root, though its hold has yet to be dropped. Other threads only add
 * at the head of the posted chain, so what follows the head that is read here stays as it is. */
bool root_set_init(root_set *roots, const gc_heap *heap) {
    const handle_state *const handles = &heap->handles;
    const gc_handle *const chains[] = {handles->taken[0], handles->taken[1],
                                       handles->box ? atomic_load(&handles->box->posted) : NULL};
    size_t count = 0;
    for (size_t i = 0; i < sizeof chains / sizeof *chains; i++) {
        for (const gc_handle *handle = chains[i]; handle; handle = handle->next_posted) {
            count++;
        }
    }
    *roots = (root_set){.heap = heap, .released_handles = calloc(count + 1, sizeof(uintptr_t))};
    if (!roots->released_handles) {
        return false;
    }
    for (size_t i = 0; i < sizeof chains / sizeof *chains; i++) {
        for (const gc_handle *handle = chains[i]; handle; handle = handle->next_posted) {
            roots->released_handles[roots->released_count++] = (uintptr_t)handle;
        }
    }
    qsort(roots->released_handles, count, sizeof(uintptr_t), compare_addresses);
    return true;
}

void root_set_free(root_set *roots) {
    free(roots->released_handles);
}

static void emit(edge_visitor to, edge found) {
    if (found.target) {
        to.visit(to.context, &found);
    }
}

static void emit_batch(const graph_state *graph, const link_batch *batch, edge like, edge_visitor to) {
    for (size_t i = 0; i < batch->count; i++) {
        like.target = node_at(&graph->space, batch->ids[i]);
        emit(to, like);
    }
}

static void each_link(const graph_state *graph, const node *parent, edge_kind kind, edge_visitor to) {
    link_batch batch;
    for (link_cursor cursor = {0}; links_next(&graph->space, parent, &cursor, &batch);) {
        emit_batch(graph, &batch, (edge){.kind = kind}, to);
    }
}

static void each_handle(const root_set *roots, edge_visitor to) {
    for (list_link *link = roots->heap->handles.all.last; link; link = link->prev) {
        const gc_handle *const handle = CONTAINER_OF(link, gc_handle, link);
        if (!bsearch(&(uintptr_t){(uintptr_t)handle}, roots->released_handles, roots->released_count,
                     sizeof(uintptr_t), compare_addresses)) {
            emit(to, (edge){.kind = EDGE_HANDLE, .target = handle->held, .handle = handle});
        }
    }
}

static void each_scope_entry(const graph_state *graph, const gc_stack *stack, edge_visitor to) {
    edge found = {.kind = EDGE_SCOPE, .stack = stack};
    for (const frame *packed = stack->frames; packed; packed = packed->outer) {
        found.depth = packed->depth;
        link_batch batch;
        for (link_set_cursor cursor = {0}; link_set_next(&graph->space, &packed->held, &cursor, &batch);) {
            emit_batch(graph, &batch, found, to);
        }
    }
    found.depth = stack->packed_depth;
    for (size_t at = 0; at < stack->top; at++) {
        if (entry_is_marker(stack->entries[at])) {
            found.depth++;
        } else {
            found.target = node_at(&graph->space, stack->entries[at]);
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

void roots_each(const root_set *roots, edge_kind kind, edge_visitor to) {
    const graph_state *const graph = &roots->heap->graph;
    switch (kind) {
    case EDGE_ROOT:
        each_link(graph, graph->root, kind, to);
        break;
    case EDGE_HANDLE:
        each_handle(roots, to);
        break;
    case EDGE_SCOPE:
        for (list_link *link = roots->heap->mutator.stacks.all.first; link; link = link->next) {
            each_scope_entry(graph, CONTAINER_OF(link, gc_stack, link), to);
        }
        break;
    case EDGE_CALL:
        for (size_t guard = 0; guard < GUARD_COUNT; guard++) {
            emit(to, (edge){.kind = kind, .target = roots->heap->mutator.guards.held[guard]});
        }
        break;
    case EDGE_PERMANENT:
        for (const node *subject = NULL; (subject = space_node_after(&graph->space, subject));) {
            if (node_has(subject, NODE_FROZEN | NODE_PINNED)) {
                emit(to, (edge){.kind = kind, .target = subject});
            }
        }
        break;
    default:
        each_finalizer(roots->heap, kind, to);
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

void edges_each(const gc_heap *heap, const node *source, edge_visitor to) {
    each_link(&heap->graph, source, EDGE_LINK, to);
    const watch *const as_key = watch_of(&heap->weak.watches, source, WATCH_KEY);
    for (list_link *link = as_key ? as_key->entries.first : NULL; link; link = link->next) {
        const ephemeron *const pair = ephemeron_of(entry_in_watch(link));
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
