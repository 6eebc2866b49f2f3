#include "calls/typed.h"

#include "inspect/names.h"
#include "inspect/shadow.h"

/* ---- Copies. */

/* If the first is NULL and each equals the next, all are. The C library compares faster than a loop here
 * could. */
bool are_all_null(const char *values, size_t count) {
    return count == 0 || (!gengc_read(values) &&
                          memcmp(values, values + sizeof(void *), (count - 1) * sizeof(void *)) == 0);
}

transfer transfer_without_overlap(transfer all) {
    const uintptr_t to = (uintptr_t)all.to;
    const uintptr_t from = (uintptr_t)all.from;
    const size_t distance = to > from ? to - from : from - to;
    const size_t shared = excess(all.count * sizeof(void *), distance);
    if (!all.from || shared == 0 || distance % sizeof(void *) != 0) {
        return all;
    }
    return (transfer){all.to + (to > from ? shared : 0), all.from + (to > from ? 0 : shared),
                      distance / sizeof(void *)};
}

void transfer_write(transfer all) {
    if (all.from) {
        memmove(all.to, all.from, all.count * sizeof(void *));
    } else {
        memset(all.to, 0, all.count * sizeof(void *));
    }
}

/* Whether so many words from `first` on are all declared fields of the owner. */
static bool declares_row(const node *owner, const void *payload, const void *first, size_t count) {
    const size_t word = word_of_field(owner, payload, first);
    return word != NO_WORD && count <= fields_words(owner) - word &&
           fields_include_all(owner, (word_range){word, word + count});
}

/* What lies in declared fields has been checked when it was stored there. Another thread may be changing
 * those of an old object, so each value is then read once, and whole. */
bool try_fill_typed(call_path path, node *owner, transfer all) {
    node *source = NULL;
    if (node_is_old(owner) || !may_write_fields(path, owner) || graph_has_loose_fields(path.mutator->graph) ||
        !declares_row(owner, path_payload(path, owner), all.to, all.count) ||
        !are_all_null(all.to, all.count)) {
        return false;
    }
    const bool is_checked = all.from && find_owner(path, all.from, &source) && node_has(source, NODE_TYPED) &&
                            declares_row(source, path_payload(path, source), all.from, all.count);
    if (is_checked && path.is_shared && node_is_old(source)) {
        /* Its owner may have yet to publish the children. */
        if (node_state_acquire(source) & NODE_PENDING) {
            return false;
        }
        for (size_t i = 0; i < all.count; i++) {
            interleave();
            gengc_write(all.to + i * sizeof(void *), field_load(all.from + i * sizeof(void *)));
        }
        return true;
    }
    for (size_t i = 0; !is_checked && all.from && i < all.count; i++) {
        if (!find_field_value(path, transfer_value(all, i), &(node *){NULL})) {
            return false;
        }
    }
    transfer_write(all);
    return true;
}

/* ---- The checks of arguments. */

static size_t offset_in(const gc_heap *heap, const node *owner, const void *field) {
    return (uintptr_t)field - (uintptr_t)payload_of(&heap->graph.space, owner);
}

field_kind typed_field_argument(gc_heap *heap, const char *call, const node *owner, const void *field) {
    const size_t offset = offset_in(heap, owner, field);
    const size_t word = offset / sizeof(void *);
    if (offset % sizeof(void *) == 0) {
        return fields_include(owner, word) ? FIELD_DECLARED : FIELD_UNDECLARED;
    }
    if (!fields_include(owner, word) && !fields_include(owner, word + 1)) {
        return FIELD_UNDECLARED;
    }
    report(&heap->graph.errors, GC_ERR_POINTER, call,
           "the field (%p) is not aligned, and overlaps the declared field %s", field,
           name_of_field(owner, word + !fields_include(owner, word)).text);
    return FIELD_REFUSED;
}

bool declared_field_argument(gc_heap *heap, const char *call, const node *owner, const void *field) {
    const size_t offset = offset_in(heap, owner, field);
    if (offset % sizeof(void *) == 0 && fields_include(owner, offset / sizeof(void *))) {
        return true;
    }
    report(&heap->graph.errors, GC_ERR_POINTER, call,
           "the field (%p) at offset %td is not one that the type %s declares, so it can hold nothing: name "
           "it in GC_TYPE",
           field, (ptrdiff_t)offset, fields_type(owner)->description.name);
    return false;
}

/* The fields of a dead typed object hold nothing any more. One with no type only knows that NULL needs no
 * link. */
bool is_destructors_store(const mutator_state *mutator, const void *field, bool stores_null) {
    if (!guards_destructor_runs_on(&mutator->guards, field)) {
        node *const around = stores_null && mutator->graph && heap_has_owned(mutator->heap)
                                 ? node_containing(&mutator->graph->payloads, field)
                                 : NULL;
        return around && node_is_owned(around);
    }
    const node *const owner = node_around(&mutator->graph->payloads, field);
    return owner && node_has(owner, NODE_TYPED) ? node_is_dead(owner) : stores_null;
}

/* ---- Stores. */

/* Counts change at once here, so earlier changes to the same field have to come first. A shared heap defers
 * its decrements, and needs no order. */
void typed_prepare_locked(gc_heap *heap, const char *call, node *owner, word_range words) {
    if (node_is_pending(owner)) {
        node_admit(&heap->graph, owner);
    }
    mutator_flush_links(&heap->mutator);
    node_thaw(&heap->graph, owner);
    shadow_check(heap, call, owner, words);
}

/* What a plain write has left there may be another thread's young node. */
static node *replaced_child_of(const gc_heap *heap, const void *prev) {
    node *const removed = field_child(&heap->graph.space, prev);
    return removed && (!is_shared(heap) || mutator_may_use(heap->mutator.caller, node_state_acquire(removed)))
               ? removed
               : NULL;
}

/* In a shared heap, packing the scope stack may publish the owner. So this comes before its age is used. */
static void hold_replaced(gc_heap *heap, node *owner, const node *removed, const node *added) {
    if (removed && removed != added) {
        scope_hold(&heap->mutator.stacks, removed);
    }
    if (node_is_pending(owner)) {
        node_admit(&heap->graph, owner);
    }
}

static void count_change(gc_heap *heap, const node *owner, const void *prev, node *removed, node *added) {
    if (!node_is_old(owner)) {
        return;
    }
    moves_note_replaced(&mutator_of_call(&heap->mutator)->moves, prev, removed);
    hold_readdress(&heap->graph, removed);
    if (added && added != removed) {
        hold_begin(&heap->graph, added);
    }
    if (added != removed) {
        hold_change_field(&heap->graph, removed, NULL);
    }
}

static size_t word_in(const gc_heap *heap, const node *owner, const void *field) {
    return offset_in(heap, owner, field) / sizeof(void *);
}

void typed_replace_locked(gc_heap *heap, node *owner, const void *field, const void *prev, const void *now,
                          node *added) {
    node *const removed = replaced_child_of(heap, prev);
    hold_replaced(heap, owner, removed, added);
    count_change(heap, owner, prev, removed, added);
    shadow_note_store(heap, owner, word_in(heap, owner, field), now);
}

/* For a declared field that has been prepared. */
static void store_declared(gc_heap *heap, const char *call, node *owner, void *field, const void *now) {
    node *added = NULL;
    if (field_value_argument(heap, call, owner, now, &added)) {
        typed_replace_locked(heap, owner, field, field_load(field), now, added);
        field_store(field, now);
        scheduler_after_call(heap);
    }
}

void typed_store_locked(gc_heap *heap, const char *call, node *owner, void *field, const void *now) {
    const field_kind kind = typed_field_argument(heap, call, owner, field);
    if (kind == FIELD_UNDECLARED) {
        gengc_write(field, now);
    } else if (kind == FIELD_DECLARED) {
        const size_t word = word_in(heap, owner, field);
        typed_prepare_locked(heap, call, owner, (word_range){word, word + 1});
        store_declared(heap, call, owner, field, now);
    }
}

/* The values that move within the object keep their holds. But a marker that has stopped inside it may have
 * passed their new places. */
static void shift_fields(gc_heap *heap, node *owner, transfer all, transfer changing) {
    graph_state *const graph = &heap->graph;
    for (size_t i = 0; i < changing.count; i++) {
        hold_replaced(heap, owner, replaced_child_of(heap, field_load(changing.to + i * sizeof(void *))),
                      NULL);
    }
    for (size_t i = 0; i < changing.count; i++) {
        const void *const prev = field_load(changing.to + i * sizeof(void *));
        count_change(heap, owner, prev, replaced_child_of(heap, prev),
                     replaced_child_of(heap, transfer_value(changing, i)));
    }
    for (size_t i = 0; graph->marks.barrier_is_on && node_is_old(owner) && i < all.count; i++) {
        const node *const moved = field_child(&graph->space, transfer_value(all, i));
        if (moved) {
            marks_barrier(&graph->marks, moved);
        }
    }
    for (size_t i = 0; node_has(owner, NODE_NOTED) && option_of(heap, GC_OPT_VERIFY) && i < all.count; i++) {
        shadow_note_store(heap, owner, word_in(heap, owner, all.to) + i, transfer_value(all, i));
    }
    transfer_write(all);
    scheduler_after_call(heap);
}

static bool may_copy(gc_heap *heap, node *owner, transfer all, bool is_all_declared) {
    node *found = NULL;
    for (size_t i = 0; i < all.count; i++) {
        const field_kind kind =
            is_all_declared ? FIELD_DECLARED
                            : typed_field_argument(heap, "gc_copy", owner, all.to + i * sizeof(void *));
        if (kind == FIELD_REFUSED ||
            (kind == FIELD_DECLARED &&
             !field_value_argument(heap, "gc_copy", owner, transfer_value(all, i), &found))) {
            return false;
        }
    }
    return true;
}

/* Each field is written as its holds change, so the collector may work between any two. */
void typed_copy_locked(gc_heap *heap, node *owner, transfer all) {
    const void *const payload = payload_of(&heap->graph.space, owner);
    const bool is_all_declared = declares_row(owner, payload, all.to, all.count);
    const transfer changing = transfer_without_overlap(all);
    const bool is_shift =
        changing.count < all.count && is_all_declared && declares_row(owner, payload, all.from, all.count);
    if (!is_shift && !may_copy(heap, owner, all, is_all_declared)) {
        return;
    }
    const size_t first = word_in(heap, owner, all.to);
    const size_t around = is_shift ? changing.count : 0;
    typed_prepare_locked(heap, "gc_copy", owner,
                         (word_range){excess(first, around), first + all.count + around});
    if (is_shift) {
        shift_fields(heap, owner, all, changing);
        return;
    }
    for (size_t done = 0; done < all.count; done++) {
        const size_t i = (uintptr_t)all.to > (uintptr_t)all.from ? all.count - 1 - done : done;
        void *const field = all.to + i * sizeof(void *);
        const void *const now = transfer_value(all, i);
        if (!is_all_declared && !fields_include(owner, first + i)) {
            gengc_write(field, now);
        } else if (field_load(field) != now) {
            store_declared(heap, "gc_copy", owner, field, now);
        }
    }
}

/* ---- Making and resizing. */

/* A minor goes over a young node in one step, so one with more than a medium payload is old. */
static void promote_if_large(gc_heap *heap, node *typed, size_t size) {
    if (size > MEDIUM_PAYLOAD_MAX && !node_is_promoted(typed)) {
        if (is_shared(heap)) {
            node_admit(&heap->graph, typed);
        } else {
            meter_record(&heap->graph.meter, WORK_MINOR, promote_new(&heap->graph, typed));
        }
    }
}

static void charge_for_words(gc_heap *heap, size_t words) {
    meter_charge(&heap->graph.meter, words / LINK_BATCH_MAX * COST_FIELD_BATCH);
}

/* It turns old first, so that no page of a large one has to be read. */
void typed_begin_locked(gc_heap *heap, node *fresh, const type_record *type) {
    const size_t size = payload_size(&heap->graph.payloads, fresh);
    promote_if_large(heap, fresh, size);
    fields_init(&heap->graph.usage, fresh, type, size);
    charge_for_words(heap, fields_words(fresh));
    shadow_take(heap, fresh);
}

/* Another thread may be changing the original, so each declared field is read once, and whole. */
void typed_clone_locked(gc_heap *heap, node *copy, node *original, size_t size) {
    char *const to = payload_of(&heap->graph.space, copy);
    const char *const from = payload_of(&heap->graph.space, original);
    const size_t words = size / sizeof(void *);
    shadow_check(heap, "gc_clone", original, (word_range){0, words});
    typed_prepare_locked(heap, "gc_clone", copy, (word_range){0});
    if (!is_shared(heap) && !node_is_old(copy)) {
        memcpy(to, from, fields_include(copy, words) ? words * sizeof(void *) : size);
        shadow_take(heap, copy);
        return;
    }
    for (size_t word = 0; word * sizeof(void *) < size; word++) {
        const size_t offset = word * sizeof(void *);
        if (!fields_include(copy, word)) {
            memcpy(to + offset, from + offset, min_size(size - offset, sizeof(void *)));
        } else if (word < words && field_load(from + offset)) {
            store_declared(heap, "gc_clone", copy, to + offset, field_load(from + offset));
        }
    }
}

void typed_cut_locked(gc_heap *heap, node *owner, size_t size) {
    const void **const fields = payload_of(&heap->graph.space, owner);
    const size_t kept = min_size(size / sizeof(void *), fields_words(owner));
    typed_prepare_locked(heap, "gc_realloc", owner, (word_range){0, SIZE_MAX});
    promote_if_large(heap, owner, size);
    for (size_t word = kept; word < fields_words(owner); word++) {
        const void *const prev = fields_include(owner, word) ? fields[word] : NULL;
        if (prev) {
            count_change(heap, owner, prev, replaced_child_of(heap, prev), NULL);
            /* A collection may come before the payload shrinks, and `verify` would find it there. */
            field_store((void *)&fields[word], NULL);
        }
    }
    if (kept < fields_words(owner)) {
        fields_set_words(&heap->graph.usage, owner, kept);
    }
    store_buffer_note_tail(&heap->mutator.stores, (extent){0});
}

/* Whole pages that were never written stay without memory. */
static void zero_bytes(char *start, size_t size) {
    const size_t head = poison_is_watched() ? size : min_size(size, -(uintptr_t)start % PAGE_BYTES);
    const size_t pages = round_down(size - head, PAGE_BYTES);
    memset(start, 0, head);
    system_clear(start + head, pages);
    memset(start + head + pages, 0, size - head - pages);
}

void typed_extend_locked(gc_heap *heap, node *owner) {
    if (fields_type(owner)->tail_word == NO_TAIL) {
        return;
    }
    if (node_is_pending(owner)) {
        node_admit(&heap->graph, owner);
    }
    const size_t size = payload_size(&heap->graph.payloads, owner);
    const size_t kept = fields_words(owner) * sizeof(void *);
    zero_bytes((char *)payload_of(&heap->graph.space, owner) + kept, size - kept);
    charge_for_words(heap, (size - kept) / sizeof(void *));
    fields_set_words(&heap->graph.usage, owner, size / sizeof(void *));
    shadow_take(heap, owner);
}
