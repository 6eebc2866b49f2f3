#include "inspect/verify.h"

#include "inspect/leaks.h"
#include "inspect/shadow.h"
#include "inspect/uses.h"
#include "inspect/walk.h"
#include "schedule/scheduler.h"
#include "threads/registry.h"

#include <stdlib.h>

/* The search for missed links. */

typedef struct {
    heap_walk walk;
    metadata_state *notes;
    const char *call;
    missed_filter filter;
    bool wants_every_link; /* false if a pointer may go without one */
    size_t reported;
} payload_search;

/* A pointer or some links to one child. */
typedef struct {
    const node *child;
    size_t offset; /* SIZE_MAX for links */
    uint64_t links;
} mention;

static int by_child_and_offset(const void *left, const void *right) {
    const mention *const first = left;
    const mention *const second = right;
    const uintptr_t from = first->child != second->child ? (uintptr_t)first->child : first->offset;
    const uintptr_t to = first->child != second->child ? (uintptr_t)second->child : second->offset;
    return (from > to) - (from < to);
}

typedef struct {
    mention *all;
    size_t count;
    size_t capacity;
} mention_list;

static bool add_mention(mention_list *found, mention added) {
    mention *const all = array_with_room(found->all, found->count, &found->capacity, sizeof added);
    if (all) {
        found->all = all;
        all[found->count++] = added;
    }
    return all != NULL;
}

/* It reads the payload once, since another thread may be writing it. False without memory. */
static bool gather(const graph_state *graph, const node *source, mention_list *found) {
    for (pointer_scan scan = pointer_scan_of(graph, source); pointer_scan_next(&scan);) {
        if (!add_mention(found, (mention){scan.target, scan.offset, 0})) {
            return false;
        }
    }
    FOR_EACH_CHILD (child, &graph->space, source, CHILDREN_ANY) {
        if (!add_mention(found, (mention){child.target, SIZE_MAX, child.times})) {
            return false;
        }
    }
    if (found->count > 0) {
        qsort(found->all, found->count, sizeof *found->all, by_child_and_offset);
    }
    return true;
}

/* How a report names a node: by its name and its address. */
typedef struct {
    char text[sizeof(short_text) + sizeof " (0x0123456789abcdef)"];
} description;

static description describe(heap_walk *walk, const node *subject) {
    description shown;
    snprintf(shown.text, sizeof shown.text, "%s (%p)",
             name_shorten(walk_name(walk, subject), TEXT_PLAIN).text,
             payload_of(&walk->graph->space, subject));
    return shown;
}

/* `first` is the first mention of a child whose pointers and links differ in number. */
static void report_difference(payload_search *state, const node *source, const mention *first,
                              size_t pointers, size_t links) {
    heap_walk *const walk = &state->walk;
    state->reported++;
    if (pointers > links) {
        names_report_with_sites(
            &walk->graph->errors, state->call,
            "pointer with no link: %s points at offset %zu to %s; pointers: %zu, links: %zu",
            describe(walk, source).text, first[pointers - 1].offset, describe(walk, first->child).text,
            pointers, links);
    } else {
        names_report_with_sites(
            &walk->graph->errors, state->call, "link with no pointer: %s links %s; pointers: %zu, links: %zu",
            describe(walk, source).text, describe(walk, first->child).text, pointers, links);
    }
}

/* Returns whether the pointers and the links to any child differ in number. The mentions are sorted. An
 * object needs no link to point into itself, and pointers to unreachable objects are left to check_pointer.
 */
static bool compare(payload_search *state, const node *source, const mention *all, size_t count) {
    const bool reports = state->filter == MISSED_ALL || !note_find(state->notes, source, NOTE_MISMATCHED);
    bool differs = false;
    for (const mention *first = all, *next = all; first < all + count; first = next) {
        size_t pointers = 0;
        size_t links = 0;
        for (; next < all + count && next->child == first->child; next++) {
            pointers += next->links == 0;
            links += next->links;
        }
        const uint32_t origin = *node_map_at(&state->walk.reached_by, first->child);
        if (links > pointers || (pointers > links && state->wants_every_link && first->child != source &&
                                 origin != 0 && origin != JUST_REPORTED)) {
            differs = true;
            if (reports) {
                report_difference(state, source, first, pointers, links);
            }
        }
    }
    return differs;
}

/* Another thread may have been stopped between a link and its store: `p->field = gc_malloc(size, p, NULL)`.
 */
static bool may_await_store(const gc_heap *heap, const list *threads, const node *source) {
    for (list_link *link = threads->first; link; link = link->next) {
        const mutator_state *const other = &thread_at(link)->mutator;
        if (other != heap->mutator.caller && other->cache.latest_parent == source) {
            return true;
        }
    }
    return false;
}

/* For verify=strict and verify=surplus. With MISSED_NEW it passes over an object that has differed ever since
 * its last report.
 */
static void check_strictly(payload_search *state, node *source) {
    const gc_heap *const heap = state->walk.heap;
    if (node_has(source, NODE_CONTAINER | NODE_TYPED) ||
        may_await_store(heap, &registry_of(heap)->active, source) ||
        may_await_store(heap, &registry_of(heap)->parked, source)) {
        return;
    }
    const graph_state *const graph = state->walk.graph;
    mention_list found = {0};
    if (!gather(graph, source, &found)) {
        report(&graph->errors, GC_ERR_NO_MEMORY, state->call, "no memory to compare links with pointers");
    } else if (found.count == 0 || !compare(state, source, found.all, found.count)) {
        note_remove_number(state->notes, source, NOTE_MISMATCHED);
    } else if (state->filter == MISSED_NEW) {
        note_set_number(state->notes, source, NOTE_MISMATCHED, 1);
    }
    free(found.all);
}

static void check_pointer(payload_search *state, const node *source, size_t offset, node *target) {
    heap_walk *const walk = &state->walk;
    uint32_t *const origin = node_map_at(&walk->reached_by, target);
    if (*origin == 0 && state->filter == MISSED_NEW) {
        if (note_find(state->notes, target, NOTE_REPORTED)) {
            return;
        }
        note_set_number(state->notes, target, NOTE_REPORTED, 1);
        *origin = JUST_REPORTED;
    }
    if (*origin == 0 || *origin == JUST_REPORTED) {
        state->reported++;
        names_report_with_sites(&walk->graph->errors, state->call,
                                "missed link: %s points at offset %zu to %s, which nothing keeps alive%s",
                                describe(walk, source).text, offset, describe(walk, target).text,
                                node_has(source, NODE_TYPED) ? ": its type does not declare that field" : "");
    }
}

/* Only a declared field leads to an heir. */
static void report_stale_field(payload_search *state, node *heir) {
    heap_walk *const walk = &state->walk;
    const node *const holder = walk_parent_of(walk, heir);
    if (!holder || !node_has(holder, NODE_TYPED) ||
        (state->filter == MISSED_NEW && note_find(state->notes, heir, NOTE_REPORTED))) {
        return;
    }
    const void *const *const fields = payload_of(&walk->graph->space, holder);
    size_t word = 0;
    while (!fields_include(holder, word) || field_child(&walk->graph->space, fields[word]) != heir) {
        word++;
    }
    note_set_number(state->notes, heir, NOTE_REPORTED, 1);
    state->reported++;
    report(&walk->graph->errors, GC_ERR_VERIFY, state->call,
           "stale field: %s of %p still has the address %p, which gc_realloc has moved an object from",
           name_of_field(holder, word).text, (const void *)fields, fields[word]);
}

static size_t report_missed_links(gc_heap *heap, const char *call, missed_filter filter) {
    const int64_t level = option_of(heap, GC_OPT_VERIFY);
    payload_search state = {.notes = &heap->graph.metadata,
                            .call = call,
                            .filter = filter,
                            .wants_every_link = level != VERIFY_SURPLUS};
    if (walk_open(&state.walk, heap)) {
        walk_add_finalizable(&state.walk);
        for (size_t i = 0; i < state.walk.live; i++) {
            node *const source = node_at(&heap->graph.space, state.walk.order[i]);
            if (node_is_heir(&heap->graph.space, source)) {
                report_stale_field(&state, source);
                continue;
            }
            if (node_is_of_cpp(heap, source)) {
                continue;
            }
            note_remove_number(state.notes, source, NOTE_REPORTED);
            for (pointer_scan scan = pointer_scan_of(&heap->graph, source);
                 state.wants_every_link && pointer_scan_next(&scan);) {
                check_pointer(&state, source, scan.offset, scan.target);
            }
            if (level == VERIFY_STRICT || level == VERIFY_SURPLUS) {
                check_strictly(&state, source);
            }
        }
    } else {
        report(&heap->graph.errors, GC_ERR_NO_MEMORY, call, "no memory to look for missed links");
    }
    walk_close(&state.walk);
    return state.reported;
}

/* The audit. */

/* A node's tally is the number of counted holds that were found for it, and a flag for each list that has
 * it. */
enum { IN_REMEMBERED = 1 << 30, IN_YOUNG_LIST = 1 << 29, HOLDS_MASK = IN_YOUNG_LIST - 1 };

typedef enum { COUNTED, UNCOUNTED } hold_kind;

typedef struct {
    const gc_heap *heap;
    const graph_state *graph;
    const char *call;
    node_map tallies;
    size_t problems;
} audit;

static bool expect(audit *check, bool holds, const char *problem, const void *where) {
    if (!holds) {
        check->problems++;
        report(&check->graph->errors, GC_ERR_VERIFY, check->call, "%s (at %p)", problem, where);
    }
    return holds;
}

static bool expect_node(audit *check, const node *subject, const char *problem) {
    return expect(
        check, address_is_node(space_map(&check->graph->space), (uintptr_t)subject) && cell_is_node(subject),
        problem, subject);
}

/* While finalizable objects are being found and marked, a holder that lives may lead to an unmarked node. */
static bool marks_are_final(const gc_heap *heap) {
    return heap_phase(heap) != PHASE_FIND_FINALIZABLE && heap_phase(heap) != PHASE_REVIVE;
}

static void add_to_tally(audit *check, const node *held, uint64_t times, hold_kind kind, bool holder_lives) {
    if (!expect_node(check, held, "a link or hold leads to no node")) {
        return;
    }
    expect(check,
           !holder_lives || !marks_are_final(check->heap) || !node_is_doomed(&check->graph->marks, held),
           "a reachable node is about to be swept", held);
    uint32_t *const found = node_map_at(&check->tallies, held);
    if (kind == COUNTED) {
        *found += (uint32_t)min_size(times, HOLDS_MASK - (*found & HOLDS_MASK));
    }
}

/* During the sweep, the children of a dead holder may have been freed. Only the marked ones are sure to be
 * there. */
static void tally_child(audit *check, const node *held, uint64_t times, hold_kind kind, bool holder_lives) {
    if (holder_lives || heap_phase(check->heap) != PHASE_SWEEP || node_is_marked(held)) {
        add_to_tally(check, held, times, kind, holder_lives);
    }
}

static void tally_links(audit *check, const node *parent) {
    const bool lives = parent == check->graph->root || !node_is_doomed(&check->graph->marks, parent);
    FOR_EACH_CHILD (child, &check->graph->space, parent, CHILDREN_ANY) {
        tally_child(check, child.target, child.times, node_is_old(parent) ? COUNTED : UNCOUNTED, lives);
    }
}

static size_t tally_stack(audit *check, const gc_stack *stack) {
    expect(check,
           stack->scopes.watermark <= stack->scopes.top && stack->scopes.base <= stack->scopes.top &&
               stack->scopes.top <= stack->scopes.capacity,
           "a scope stack's indexes are out of order", stack);
    expect(check, stack == check->heap->mutator.stacks.current || stack_has_no_new_holds(stack),
           "a parked stack has uncounted entries", stack);
    size_t markers = 0;
    for (size_t at = 0; at < stack->scopes.top; at++) {
        if (stack_entry_is_marker(stack->scopes.entries[at])) {
            markers++;
        } else {
            add_to_tally(check, node_at(&check->graph->space, stack->scopes.entries[at]), 1,
                         at < stack->scopes.watermark ? COUNTED : UNCOUNTED, true);
        }
    }
    expect(check, markers + stack->packed_depth == stack->scopes.depth, "a scope stack's depth is wrong",
           stack);
    size_t entries = stack->scopes.top - markers;
    size_t above = stack->scopes.depth + 1;
    for (const frame *packed = stack->frames; packed; above = packed->depth, packed = packed->outer) {
        expect(check, packed->depth < above, "a frame belongs to no open scope", packed);
        entries += packed->held.members;
    }
    return entries;
}

static void tally_frames(audit *check, const list *frames, bool are_roots) {
    for (list_link *link = frames->first; link; link = link->next) {
        const frame *const holder = CONTAINER_OF(link, frame, link);
        link_batch batch;
        for (link_set_cursor cursor = {0};
             link_set_next(&check->graph->space, &holder->held, &cursor, &batch);) {
            for (size_t i = 0; i < batch.count; i++) {
                tally_child(check, node_at(&check->graph->space, batch.ids[i]), batch.times, COUNTED,
                            are_roots);
            }
        }
    }
}

static void tally_roots(audit *check) {
    const gc_heap *const heap = check->heap;
    const graph_state *const graph = check->graph;
    tally_links(check, graph->root);
    size_t scope_entries = 0;
    for (list_link *link = heap->mutator.stacks.all.first; link; link = link->next) {
        scope_entries += tally_stack(check, CONTAINER_OF(link, gc_stack, link));
    }
    expect(check, scope_entries == stacks_entry_count(&heap->mutator.stacks),
           "the number of scope entries is wrong", graph);
    tally_frames(check, &heap->frames.open, true);
    tally_frames(check, &heap->frames.dropped, true);
    tally_frames(check, &heap->frames.stale, false);
    for (list_link *link = heap->handles.all.first; link; link = link->next) {
        const gc_handle *const handle = CONTAINER_OF(link, gc_handle, link);
        if (handle->held) {
            add_to_tally(check, handle->held, 1, COUNTED, true);
        }
    }
    for (list_link *link = heap->ties.all.first; link; link = link->next) {
        if (tie_at(link)->holds) {
            add_to_tally(check, tie_at(link)->target, 1, COUNTED, true);
        }
    }
    for (size_t kind = 0; kind < GUARD_COUNT; kind++) {
        if (heap->mutator.guards.held[kind]) {
            add_to_tally(check, heap->mutator.guards.held[kind], 1, COUNTED, true);
        }
    }
}

static void tally_finalizers(audit *check) {
    const table *const records = &check->heap->finalizers.records;
    size_t waiting = 0;
    for (const table_entry *next = table_next(records, 0); next; next = table_next(records, next->key)) {
        const finalizer_record *const record = next->value.pointer;
        if (!expect_node(check, record->object, "a finalizer has no object")) {
            continue;
        }
        expect(check, finalizer_of(&check->heap->finalizers, check->graph, record->object) == record,
               "a finalizer is not its object's", record);
        expect(check, record->is_waiting || record->is_young || node_is_old(record->object),
               "no minor will see a young object's finalizer", record->object);
        if (record->is_waiting) {
            add_to_tally(check, record->object, 1, COUNTED, true);
            waiting++;
        }
    }
    expect(check, waiting == check->heap->finalizers.waiting, "the number of waiting finalizers is wrong",
           records);
}

static void tally_ephemerons(audit *check, const list *pairs, hold_kind kind) {
    for (list_link *link = pairs->first; link; link = link->next) {
        const ephemeron *const pair = ephemeron_in_age(link);
        const weak_entry *const entry = &pair->entry;
        expect(check, pair->is_counted == (kind == COUNTED), "an ephemeron is in the wrong list", pair);
        add_to_tally(check, pair->value, 1, kind,
                     !weak_entry_is_dead(entry) &&
                         !node_is_doomed(&check->graph->marks, entry->watched->target) &&
                         !node_is_doomed(&check->graph->marks, entry->container->owner));
    }
}

static void check_watches(audit *check, watch_kind kind) {
    const gc_heap *const heap = check->heap;
    const table *const watches = &heap->weak.by_target[kind];
    for (const table_entry *next = table_next(watches, 0); next; next = table_next(watches, next->key)) {
        const watch *const watched = next->value.pointer;
        if (!expect_node(check, watched->target, "a weak entry leads to no node")) {
            continue;
        }
        expect(check, watch_of(&heap->weak, watched->target, kind) == watched, "a watch is not its target's",
               watched);
        expect(check,
               heap_phase(heap) != PHASE_SWEEP || !node_is_doomed(&heap->graph.marks, watched->target) ||
                   kind == WATCH_KEY,
               "a weak value was not cleared", watched->target);
        for (list_link *link = watched->entries.first; link; link = link->next) {
            const weak_entry *const entry = weak_entry_in_watch(link);
            expect(check, table_get(&entry->container->entries, entry->key).pointer == entry,
                   "a weak entry is not in its container", entry);
            const table_entry *const stamped =
                table_next_stamped(&entry->container->entries, entry->key - 1, heap->weak.living_stamp);
            expect(check,
                   (stamped && stamped->key == entry->key) ||
                       node_is_doomed(&heap->graph.marks, watched->target) || !marks_are_final(heap),
                   "an iteration would miss a weak entry", entry);
        }
    }
}

static void note_listed(audit *check, node *const *nodes, size_t count, uint32_t list_flag) {
    for (size_t i = 0; i < count; i++) {
        if (expect_node(check, nodes[i], "a list of young nodes has a free cell")) {
            uint32_t *const found = node_map_at(&check->tallies, nodes[i]);
            expect(check, !(*found & list_flag), "a young node is listed twice", nodes[i]);
            *found |= list_flag;
        }
    }
}

static void check_nursery(audit *check) {
    const nursery_state *const nursery = &check->heap->mutator.nursery;
    const graph_state *const graph = check->graph;
    note_listed(check, graph->remembered.nodes, graph->remembered.count, IN_REMEMBERED);
    note_listed(check, nursery->aged.nodes, nursery->aged.count, IN_YOUNG_LIST);
    for (size_class class_index = 1; class_index < CLASS_COUNT; class_index++) {
        const cell_supply *const supply = &nursery->exposed->supplies[class_index];
        note_listed(check, supply->begin, (size_t)(supply->next - supply->begin), IN_YOUNG_LIST);
        for (node *const *cell = supply->next; cell < supply->limit; cell++) {
            expect(check, node_class(&graph->space, *cell) == class_index && (*cell)->state == 0,
                   "a supply has a cell that is not free", *cell);
        }
    }
    expect(check, graph->remembered.capacity >= nursery->supply_capacity + nursery->aged.count,
           "a minor could run out of room", graph);
}

static void check_node(audit *check, const node *subject) {
    const gc_heap *const heap = check->heap;
    const uint32_t found = *node_map_at(&check->tallies, subject);
    const bool is_swept_soon =
        heap_phase(heap) >= PHASE_RELEASE_FIELDS && node_is_doomed(&heap->graph.marks, subject);
    expect(check,
           node_count(subject) == (found & HOLDS_MASK) || node_is_owned(subject) ||
               node_count_is_stuck(subject) || is_swept_soon || graph_has_loose_fields(&heap->graph),
           "a node's count differs from its holds", subject);
    expect(check,
           node_has(subject, NODE_PLAIN) != node_has(subject, NODE_REMOTE | NODE_CONTAINER | NODE_FROZEN) ||
               (!node_has(subject, NODE_PLAIN) && links_are_in_long_array(&heap->graph.space, subject)),
           "a node is plain when it should not be, or the reverse", subject);
    expect(check,
           !node_is_old(subject) || !node_has(subject, NODE_SOLE) ||
               (node_count(subject) <= 1 &&
                !node_has(subject, NODE_FINALIZER | NODE_WEAK_VALUE | NODE_WEAK_KEY)),
           "a sole node has other ties", subject);
    expect(check,
           node_find(&check->graph->payloads, payload_of(&check->graph->space, subject)) == subject ||
               node_is_heir(&check->graph->space, subject),
           "a payload does not lead back to its node", subject);
    expect(check, !is_swept_soon || !node_has(subject, NODE_FINALIZER), "a finalizer was passed over",
           subject);
    expect(check, !node_is_old(subject) || !node_has(subject, NODE_REMEMBERED),
           "an old node is in the remembered set", subject);
    if (node_is_owned(subject)) {
        expect(check, found == 0, "an owned node has a hold, or is in a list of young ones", subject);
    } else if (!node_is_old(subject)) {
        expect(check, (found & IN_YOUNG_LIST) && !is_incremental(heap), "no minor will sweep a young node",
               subject);
        expect(check,
               node_has(subject, NODE_REMEMBERED) == ((found & IN_REMEMBERED) != 0) &&
                   (node_count(subject) == 0 || (found & IN_REMEMBERED)),
               "the remembered set is wrong about a node", subject);
    }
    expect(check, heap_phase(heap) != PHASE_IDLE || !node_is_marked(subject), "a mark outlived its major",
           subject);
}

static void check_nodes(audit *check) {
    const graph_state *const graph = check->graph;
    heap_size size = {0};
    size_t old_objects = 0;
    size_t old_bytes = 0;
    size_t old_fields = 0;
    for (const block *owner = NULL; (owner = chunks_block_after(&graph->space.pages.runs.chunks, owner));) {
        const size_t cell_size = class_size[owner->size_class];
        for (const node *subject = NULL; (subject = block_node_after(owner, subject));) {
            const size_t index = (size_t)((const char *)subject - block_start(owner)) / cell_size;
            expect(check, block_taken_cells(owner, index / 64) >> (index % 64) & 1, "a node's cell is free",
                   subject);
            check_node(check, subject);
            /* A stand-in counts as the node that it has replaced. */
            const gc_control *const control = control_of_node(graph, subject);
            const node *const sized = control ? control_as_node(control) : subject;
            const size_t bytes = node_cell_size(&graph->space, sized) +
                                 payload_beyond_cell(&graph->payloads, sized) +
                                 (sized != subject ? note_external(&graph->metadata, subject) : 0);
            size = (heap_size){size.objects + 1, size.usable_bytes + payload_size(&graph->payloads, sized),
                               size.bytes + bytes};
            const bool counts_as_old = node_is_old(subject) || node_is_owned(subject);
            old_objects += counts_as_old;
            old_fields +=
                node_is_old(subject) && node_has(subject, NODE_TYPED) ? fields_unmapped_words(subject) : 0;
            old_bytes += counts_as_old ? bytes : 0;
        }
    }
    const heap_size counted = heap_size_of(check->heap);
    expect(check,
           size.objects == counted.objects && size.usable_bytes == counted.usable_bytes &&
               size.bytes == counted.bytes,
           "the size of the heap is miscounted", graph);
    expect(check,
           old_objects == graph->usage.old_objects && old_bytes == graph->usage.old_bytes &&
               old_fields == graph->usage.old_fields,
           "the size of the old generation is miscounted", graph);
}

static size_t verify_heap(gc_heap *heap, const char *call) {
    audit check = {.heap = heap, .graph = &heap->graph, .call = call};
    if (node_map_init(&check.tallies, &heap->graph.space)) {
        for (const node *parent = NULL; (parent = space_node_after(&check.graph->space, parent));) {
            if (!node_is_owned(parent)) {
                tally_links(&check, parent);
            }
        }
        tally_roots(&check);
        tally_finalizers(&check);
        tally_ephemerons(&check, &heap->weak.old_ephemerons, COUNTED);
        tally_ephemerons(&check, &heap->weak.young_ephemerons, UNCOUNTED);
        check_watches(&check, WATCH_VALUE);
        check_watches(&check, WATCH_KEY);
        check_nursery(&check);
        check_nodes(&check);
    } else {
        report(&heap->graph.errors, GC_ERR_NO_MEMORY, call, "no memory to check the heap");
    }
    node_map_free(&check.tallies);
    return check.problems;
}

/* It reads much, so collections ask for it only as often as they search for cycles. */
static size_t report_leaks(gc_heap *heap, const char *call, missed_filter filter) {
    if (filter == MISSED_NEW ? !heap->ownership.has_been_searched : !heap_has_owned(heap)) {
        return 0;
    }
    ownership_set_searched(&heap->ownership, false);
    return leaks_report(heap, call, filter == MISSED_NEW);
}

/* Plain writes are made up for first, so that the audit finds the counts right. The search for missed links
 * walks the heap, which is safe only if its invariants hold. */
size_t verify_all(gc_heap *heap, const char *call, missed_filter filter) {
    KEEP_ERRNO;
    scheduler_count_every_hold(heap);
    const size_t plain_writes = shadows_check_all(heap, call);
    if (plain_writes > 0) {
        scheduler_count_every_hold(heap);
    }
    const size_t problems = verify_heap(heap, call);
    return plain_writes + (problems == 0 && option_of(heap, GC_OPT_VERIFY)
                               ? report_missed_links(heap, call, filter) + report_leaks(heap, call, filter)
                               : problems);
}
