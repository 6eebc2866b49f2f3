#include "inspect/walk.h"

#include "base/report.h"
#include "inspect/text.h"
#include "memory/system.h"
#include "schedule/scheduler.h"
#include "weak/weak.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static size_t index_of(const space_state *space, const block *owner) {
    return rank_of(space_map(space), id_of(block_start(owner))) >> ID_BLOCK_SHIFT;
}

/* One allocation holds the pointers, then the numbers. */
bool node_map_init(node_map *map, const space_state *space) {
    *map = (node_map){.space = space, .blocks = 1};
    size_t cells = 0;
    for (const block *owner = NULL; (owner = chunks_block_after(&space->pages.runs.chunks, owner));) {
        map->blocks = max_size(map->blocks, index_of(space, owner) + 1);
        cells += owner->cell_count;
    }
    map->by_block = calloc(1, map->blocks * sizeof *map->by_block + cells * sizeof(uint32_t));
    if (!map->by_block) {
        return false;
    }
    uint32_t *numbers = (uint32_t *)(void *)(map->by_block + map->blocks);
    for (const block *owner = NULL; (owner = chunks_block_after(&space->pages.runs.chunks, owner));) {
        map->by_block[index_of(space, owner)] = numbers;
        numbers += owner->cell_count;
    }
    return true;
}

void node_map_free(node_map *map) {
    free((void *)map->by_block);
}

/* A placeholder is this, an address and a semicolon. Any other text has its control characters escaped. */
#define PLACEHOLDER "\001"

typedef struct {
    uintptr_t address;
    node_name *resolved;
} site_record;

static int compare_texts(const void *left, const void *right) {
    return strcmp(((const node_name *)left)->text, ((const node_name *)right)->text);
}

static bool make_room(name_table *names) {
    if (names->count < names->capacity) {
        return true;
    }
    const size_t capacity = 2 * names->capacity + 16;
    node_name **const grown = realloc((void *)names->all, capacity * sizeof *grown);
    if (grown) {
        names->all = grown;
        names->capacity = capacity;
    }
    return grown != NULL;
}

node_name *name_of_text(name_table *names, const char *text) {
    node_name *const *const known = tfind(&(node_name){.text = text}, &names->by_text, compare_texts);
    if (known) {
        return *known;
    }
    const size_t size = strlen(text) + 1;
    node_name *const fresh = make_room(names) ? malloc(sizeof *fresh + size) : NULL;
    if (fresh) {
        *fresh = (node_name){.text = memcpy(fresh + 1, text, size), .index = names->count};
    }
    if (!fresh || !tsearch(fresh, &names->by_text, compare_texts)) {
        free(fresh);
        names->out_of_memory = true;
        names->spare.text = "(no memory for the label)";
        return &names->spare;
    }
    names->all[names->count++] = fresh;
    return fresh;
}

static node_name *resolve(name_table *names, uintptr_t return_address) {
    const uintptr_t call = call_before(return_address);
    char text[512];
    if (names->leaves_placeholders) {
        snprintf(text, sizeof text, PLACEHOLDER "%016" PRIxPTR ";", return_address);
        node_name *const placeholder = name_of_text(names, text);
        placeholder->is_placeholder = placeholder != &names->spare;
        return placeholder;
    }
    Dl_info place;
    void *module = NULL;
    if (!dladdr1((const void *)call, &place, &module, RTLD_DL_LINKMAP)) {
        snprintf(text, sizeof text, "0x%" PRIxPTR, call);
    } else if (place.dli_sname) {
        snprintf(text, sizeof text, "%.480s+0x%" PRIxPTR, place.dli_sname, call - (uintptr_t)place.dli_saddr);
    } else {
        snprintf(text, sizeof text, "%.480s+0x%" PRIxPTR, basename(place.dli_fname),
                 call - ((const struct link_map *)module)->l_addr);
    }
    return name_of_text(names, text);
}

node_name *name_of_site(name_table *names, uintptr_t address) {
    site_record *const *const known =
        tfind(&(site_record){.address = address}, &names->by_site, compare_addresses);
    if (known) {
        return (*known)->resolved;
    }
    node_name *const resolved = resolve(names, address);
    site_record *const fresh = malloc(sizeof *fresh);
    if (fresh) {
        *fresh = (site_record){address, resolved};
        if (!tsearch(fresh, &names->by_site, compare_addresses)) {
            free(fresh);
        }
    }
    return resolved;
}

node_name *name_of_node(name_table *names, const node *subject) {
    const label given = label_of(subject);
    if (given.name) {
        return name_of_text(names, given.name);
    }
    if (node_has(subject, NODE_CONTAINER)) {
        return name_of_text(names, weak_kind_name(weak_payload_of(subject)->kind));
    }
    return given.site ? name_of_site(names, (uintptr_t)given.site) : name_of_text(names, "(unlabelled)");
}

void name_write(FILE *out, const node_name *name, text_style style) {
    if (name->is_placeholder) {
        fputs(name->text, out);
    } else {
        text_write(out, name->text, style);
    }
}

short_text name_shorten(const node_name *name, text_style style) {
    short_text shown = text_shorten(name->text, style);
    if (name->is_placeholder) {
        snprintf(shown.text, sizeof shown.text, "%s", name->text);
    }
    return shown;
}

void write_with_sites(FILE *out, const char *text, text_style style) {
    name_table names = {0};
    while (!ferror(out)) {
        const size_t length = strcspn(text, PLACEHOLDER);
        fwrite(text, 1, length, out);
        if (text[length] == '\0') {
            break;
        }
        char *end = NULL;
        name_write(out, name_of_site(&names, strtoull(text + length + 1, &end, 16)), style);
        text = end + (*end == ';');
    }
    names_free(&names);
}

typedef struct {
    reporter errors; /* a copy, since the heap may be gone by the time of the report */
    const char *call;
    char text[REPORT_TEXT_SIZE];
} finding;

static void report_finding(const void *data) {
    const finding *const found = data;
    char text[REPORT_TEXT_SIZE] = "";
    FILE *const out = fmemopen(text, sizeof text - 1, "w");
    if (out) {
        write_with_sites(out, found->text, TEXT_PLAIN);
        fclose(out);
    }
    report(&found->errors, GC_ERR_VERIFY, found->call, "%s", out ? text : found->text);
}

void report_with_sites(const reporter *errors, const char *call, const char *format, ...) {
    finding found = {.errors = {errors->abort_on_misuse}, .call = call};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(found.text, sizeof found.text, format, arguments);
    va_end(arguments);
    callback_queue(report_finding, &found, sizeof found, ON_PROGRAMS_THREAD);
}

void names_free(name_table *names) {
    tdestroy(names->by_text, free);
    tdestroy(names->by_site, free);
    free((void *)names->all);
}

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
        if (stack_entry_is_marker(stack->entries[at])) {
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
    const watch *const as_key = watch_of(&heap->weak, source, WATCH_KEY);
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
        roots_each(&walk->roots, kind, to);
    }
    for (; next < walk->count; next++) {
        walk->origin = walk->order[next].bits;
        edges_each(walk->heap, walk_node(walk, next), to);
    }
}

bool walk_open(heap_walk *walk, gc_heap *heap) {
    scheduler_count_every_hold(heap);
    *walk = (heap_walk){.heap = heap, .graph = &heap->graph, .names.leaves_placeholders = is_shared(heap)};
    walk->order = malloc((heap_size_of(heap).objects + 1) * sizeof *walk->order);
    if (!walk->order || !root_set_init(&walk->roots, heap) ||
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
    root_set_free(&walk->roots);
    node_map_free(&walk->reached_by);
    names_free(&walk->names);
}

const node *walk_parent_of(const heap_walk *walk, const node *subject) {
    const cell_id origin = {*node_map_at(&walk->reached_by, subject)};
    return origin.bits < BLOCK_GRANULES ? NULL : node_at(&walk->graph->space, origin);
}

edge_kind walk_root_of(const heap_walk *walk, const node *subject) {
    return (edge_kind)(*node_map_at(&walk->reached_by, subject) - 1);
}

pointer_scan pointer_scan_of(const graph_state *graph, const node *source) {
    const size_t size = node_has(source, NODE_CONTAINER) ? 0 : payload_size(&graph->payloads, source);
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
