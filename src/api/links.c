/* The calls that change what an object or a field holds. They all go through calls/store.h or calls/typed.h.
 */
#include "calls/typed.h"

/* ---- gc_link. */

static NEVER_INLINE gc_error link_checked(link_arguments change) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_link");
    if (!heap) {
        return GC_ERR_NO_HEAP;
    }
    /* A destructor may clear the fields of its own object, which hold nothing any more. */
    if (!change.now && guards_destructor_runs_on(&heap->mutator.guards, change.parent)) {
        return GC_OK;
    }
    const gc_error outcome = link_locked(heap, change, SCOPE_TAKES_PREV);
    scheduler_after_call(heap);
    return outcome;
}

static NEVER_INLINE gc_error link_any(void *parent, void *prev, void *now) {
    const link_arguments change = {parent, prev, now};
    if (prev) {
        stores_apply_and_pay(current_mutator);
    }
    return LIKELY(TRY_ANY(try_link(path, change, SCOPE_TAKES_PREV))) ? GC_OK : link_checked(change);
}

static NEVER_INLINE gc_error link_inline_shared(void *parent, void *prev, void *now) {
    const link_arguments change = {parent, prev, now};
    return LIKELY(TRY_SHARED(TIER_INLINE, try_link(path, change, SCOPE_TAKES_PREV)))
               ? GC_OK
               : link_any(parent, prev, now);
}

gc_error(gc_link)(void *parent, void *prev, void *now) {
    if (LIKELY(TRY_UNSHARED(TIER_INLINE,
                            try_link(path, (link_arguments){parent, prev, now}, SCOPE_TAKES_PREV)))) {
        return GC_OK;
    }
    return current_thread ? link_inline_shared(parent, prev, now) : link_any(parent, prev, now);
}

/* ---- gc_assign. */

/* A tail pointer or an out-parameter names the same few locals again and again. */
ALWAYS_INLINE bool try_assign_local(call_path path, void *field, const void *now) {
    mutator_state *const mutator = path.mutator;
    gc_handle **const word = ready_local(&mutator->fields, &mutator->roots, field);
    node *added = NULL;
    if (!word || !mutator->payloads || !find_value(path, now, &added) ||
        !stack_has_room(mutator->stacks.current)) {
        return false;
    }
    interleave_if(path.is_shared);
    gc_handle *const root = *word;
    if (LIKELY(root)) {
        if (root->wanted && root->wanted != added) {
            stack_push(mutator->stacks.current, root->wanted);
        }
        root_change(&mutator->roots, root, added);
    } else if (added) {
        *word = root_of_field(&mutator->roots, field, added);
    }
    gengc_write(field, now);
    return true;
}

/* For a global, or a field in malloc memory. The table of roots says what is replaced, and so makes of the
 * store a hold that begins and one that ends. Those may be heard of in any order.
 *
 * The root names `now` only once that is old, since the next thread to find it there will log it. */
ALWAYS_INLINE bool try_assign_elsewhere(call_path path, void *field, const void *now) {
    mutator_state *const mutator = path.mutator;
    node *added = NULL;
    node *removed = NULL;
    if (!path.is_shared || !field || !is_outside_heaps(field) ||
        !field_is_elsewhere(&mutator->fields, field) || !find_value(path, now, &added) ||
        !stack_has_room(mutator->stacks.current) || !link_cache_has_room(&mutator->cache)) {
        return false;
    }
    if (added) {
        mutator_publish(mutator, added);
    }
    const bool is_set = field_try_set(&mutator->fields, &mutator->roots,
                                      (root_store){field, added, now, .is_written = true}, &removed);
    if (!is_set) {
        /* What has been published needs a hold all the same. */
        removed = added;
    } else if (removed && removed != added) {
        stack_push(mutator->stacks.current, removed);
    }
    if (added || removed) {
        link_cache_append(&mutator->cache, NULL, removed, added);
    }
    return is_set;
}

/* After an error the field stays as it was, so that it is still what its holds say. */
static NEVER_INLINE void assign_checked(const char *call, void *field, const void *now) {
    LOCK_IF_SHARED;
    mutator_state *const mutator = current_mutator;
    if (!is_destructors_store(mutator, field, !now)) {
        const place where = place_of(mutator, field);
        node *added = NULL;
        if (!field_argument(call, field, where)) {
            return;
        }
        if (where.owner && node_has(where.owner, NODE_TYPED)) {
            typed_store_locked(mutator->heap, call, where.owner, field, now);
            return;
        }
        if (!TRY_UNSHARED(TIER_INLINE, find_value(path, now, &added)) &&
            !value_argument(mutator, call, now, &added)) {
            return;
        }
        if (!where.owner) {
            assign_root_locked(mutator->heap, (root_store){field, added, now, .is_written = true});
            return;
        }
        assign_link_locked(mutator->heap, where.owner, field, added);
    }
    gengc_write(field, now);
}

static NEVER_INLINE void assign_any(void *field, const void *now) {
    node *owner = NULL;
    stores_apply_if_full(current_mutator);
    if (!TRY_ANY(try_assign_local(path, field, now) ||
                 (find_owner(path, field, &owner) ? try_assign(path, owner, field, now)
                                                  : try_assign_elsewhere(path, field, now)))) {
        assign_checked("gc_assign", field, now);
    }
}

static NEVER_INLINE void assign_inline_shared(void *field, const void *now) {
    node *owner = NULL;
    if (UNLIKELY(!TRY_SHARED(TIER_INLINE, find_owner(path, field, &owner)
                                              ? try_assign(path, owner, field, now)
                                              : try_assign_local(path, field, now)))) {
        assign_any(field, now);
    }
}

static NEVER_INLINE void assign_in_object(void *field, const void *now, node *owner) {
    if (UNLIKELY(!TRY_UNSHARED(TIER_INLINE, try_assign(path, owner, field, now)))) {
        assign_any(field, now);
    }
}

/* The inline case of gengc/inline.h has none for a local, so that comes first here. */
void(gc_assign)(void *field, const void *now) {
    node *owner = NULL;
    if (current_thread) {
        assign_inline_shared(field, now);
        return;
    }
    if (TRY_UNSHARED(TIER_INLINE, try_assign_local(path, field, now))) {
        return;
    }
    if (TRY_UNSHARED(TIER_INLINE, find_owner(path, field, &owner))) {
        assign_in_object(field, now, owner);
    } else if (is_outside_heaps(field)) {
        assign_checked("gc_assign", field, now);
    } else {
        assign_any(field, now);
    }
}

/* ---- gc_store. With a typed owner it is gc_assign, and otherwise gc_link. */

/* Another thread may read the field as soon as it is written. */
ALWAYS_INLINE void write_linked_field(void *field, const void *now) {
    if (LIKELY((uintptr_t)field % sizeof(void *) == 0)) {
        field_store(field, now);
    } else {
        gengc_write(field, now);
    }
}

ALWAYS_INLINE bool try_store_at(call_path path, void *owner, void *field, const void *now) {
    node *parent = NULL;
    if (!find_object(path, owner, &parent)) {
        return false;
    }
    if (node_has(parent, NODE_TYPED)) {
        return try_store_typed(path, parent, field, now);
    }
    const link_arguments change = {owner, gengc_read(field), now};
    return is_ordinary_parent(path, parent) && try_link_from(path, parent, change, SCOPE_TAKES_PREV) &&
           (write_linked_field(field, now), true);
}

static NEVER_INLINE void store_checked(void *owner, void *field, const void *now) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_store");
    const node *const parent = heap ? node_around(&heap->graph.payloads, owner) : NULL;
    if (parent && node_has(parent, NODE_TYPED)) {
        assign_checked("gc_store", field, now);
        return;
    }
    if (heap && (now || !guards_destructor_runs_on(&heap->mutator.guards, owner))) {
        store_link_locked(heap, (link_arguments){owner, gengc_read(field), now}, SCOPE_TAKES_PREV);
        scheduler_after_call(heap);
    }
    write_linked_field(field, now);
}

static NEVER_INLINE void store_any(void *owner, void *field, const void *now) {
    stores_apply_if_full(current_mutator);
    if (UNLIKELY(!TRY_ANY(try_store_at(path, owner, field, now)))) {
        store_checked(owner, field, now);
    }
}

void gc_store_at(void *owner, void *field, const void *now) {
    if (UNLIKELY(current_thread ? !TRY_SHARED(TIER_INLINE, try_store_at(path, owner, field, now))
                                : !TRY_UNSHARED(TIER_INLINE, try_store_at(path, owner, field, now)))) {
        store_any(owner, field, now);
    }
}

/* ---- gc_copy. Its usual job is to fill a new object. If that has no type, the links are then written into
 * one array in one pass. */

/* Writes the ids of what the values stand for, and returns how many those are. SIZE_MAX if one needs a closer
 * look. */
ALWAYS_INLINE size_t write_ids(call_path path, cell_id *ids, transfer all) {
    cell_id *next = ids;
    for (const char *at = all.from; at < all.from + all.count * sizeof(void *); at += sizeof(void *)) {
        const void *const value = gengc_read(at);
        node *found = NULL;
        if (LIKELY(is_plain_object(path, value))) {
            *next++ = id_of(node_before(value));
        } else if (!find_value(path, value, &found)) {
            return SIZE_MAX;
        } else if (found) {
            *next++ = id_of(found);
        }
    }
    return (size_t)(next - ids);
}

/* Returns how many links it has made, or SIZE_MAX, with none made, if it takes more than appending. */
ALWAYS_INLINE size_t link_in_one_pass(call_path path, link_state *links, node *owner, transfer all) {
    if (node_is_old(owner) || !all.from || !are_all_null(all.to, all.count)) {
        return SIZE_MAX;
    }
    if (all.count <= INLINE_LINKS) {
        cell_id ids[INLINE_LINKS] = {{0}};
        const size_t count = node_has_no_links(owner) ? write_ids(path, ids, all) : SIZE_MAX;
        for (size_t i = 0; count != SIZE_MAX && i < count; i++) {
            node_replace_link(owner, id_of(NULL), ids[i]);
        }
        return count;
    }
    spill_array *const array = links_reserve(links, owner, all.count);
    const size_t count = array ? write_ids(path, array->ids + array->length, all) : SIZE_MAX;
    if (array) {
        links_commit(links, owner, count == SIZE_MAX ? 0 : count);
    }
    return count;
}

/* False after a report. */
static bool find_copied(const void *value, node **found) {
    return TRY_UNSHARED(TIER_INLINE, find_value(path, value, found)) ||
           value_argument(current_mutator, "gc_copy", value, found);
}

static bool values_are_usable(transfer all) {
    node *found = NULL;
    for (size_t i = 0; i < all.count; i++) {
        if (!find_copied(transfer_value(all, i), &found)) {
            return false;
        }
    }
    return true;
}

/* Changes the links of `owner`, or for NULL the roots of the fields. */
static void change_each(gc_heap *heap, node *owner, transfer part) {
    for (size_t i = 0; i < part.count; i++) {
        void *const field = part.to + i * sizeof(void *);
        const void *const now = transfer_value(part, i);
        node *added = NULL;
        if (!owner && find_copied(now, &added)) {
            assign_root_locked(heap, (root_store){.field = field, .now = added});
        } else if (owner && gengc_read(field) != now && find_copied(now, &added)) {
            assign_link_locked(heap, owner, field, added);
        }
    }
}

static bool fits(const mutator_state *mutator, const node *owner, transfer all) {
    size_t room = SIZE_MAX / 2;
    if (owner) {
        const char *const start = payload_of(&mutator->graph->space, owner);
        room = excess(payload_size(&mutator->graph->payloads, owner), (size_t)(all.to - start));
    }
    if (all.count > room / sizeof(void *)) {
        report(&mutator->graph->errors, GC_ERR_POINTER, "gc_copy",
               "%zu pointers do not fit at %p, where there is room for %zu", all.count, (void *)all.to,
               room / sizeof(void *));
        return false;
    }
    return true;
}

/* For fields that are no typed object's. False after a report, with nothing changed. */
static bool change_holds(mutator_state *mutator, node *owner, transfer all) {
    link_state *const links = &mutator->graph->links;
    const size_t linked =
        !owner            ? SIZE_MAX
        : mutator->caller ? link_in_one_pass((call_path){mutator->caller, TIER_ANY, true}, links, owner, all)
                          : link_in_one_pass((call_path){mutator, TIER_ANY, false}, links, owner, all);
    if (linked != SIZE_MAX) {
        mutator_charge_young(mutator, owner, cost_of_new_links(links->space, owner, linked));
        scheduler_after_call(mutator->heap);
        return true;
    }
    const transfer changing = owner ? transfer_without_overlap(all) : all;
    if (!values_are_usable(changing)) {
        return false;
    }
    change_each(mutator->heap, owner, changing);
    return true;
}

static NEVER_INLINE void copy_fields_checked(transfer all) {
    LOCK_IF_SHARED;
    mutator_state *const mutator = current_mutator;
    if (guards_destructor_runs_on(&mutator->guards, all.to) &&
        is_destructors_store(mutator, all.to, !all.from || are_all_null(all.from, all.count))) {
        transfer_write(all);
        return;
    }
    const place where = place_of(mutator, all.to);
    if (!field_argument("gc_copy", all.to, where) || !fits(mutator, where.owner, all)) {
        return;
    }
    if (where.owner && node_has(where.owner, NODE_TYPED)) {
        typed_copy_locked(mutator->heap, where.owner, all);
    } else if (change_holds(mutator, where.owner, all)) {
        transfer_write(all);
    }
}

/* A thread goes on past its budget, since a minor now would promote the object that it is filling. That
 * object has room for each link, so the budget of bytes bounds them too. */
ALWAYS_INLINE bool try_fill_linked(call_path path, node *owner, transfer all) {
    mutator_state *const mutator = path.mutator;
    const space_state *const space = &mutator->graph->space;
    const extent payload = payload_extent(space, owner);
    const size_t linked =
        !poison_is_watched() && extent_has(payload, all.to) &&
                all.count <= (payload.capacity - (size_t)(all.to - (char *)payload.address)) / sizeof(void *)
            ? link_in_one_pass(path, mutator->links, owner, all)
            : SIZE_MAX;
    if (linked == SIZE_MAX) {
        return false;
    }
    budget_charge_minor(&mutator->budget, cost_of_new_links(space, owner, linked));
    transfer_write(all);
    return true;
}

ALWAYS_INLINE bool try_copy_fields(call_path path, transfer all) {
    node *owner = NULL;
    return find_owner(path, all.to, &owner) &&
           (node_has(owner, NODE_TYPED)
                ? try_fill_typed(path, owner, all)
                : path.is_shared && !node_is_old(owner) && try_fill_linked(path, owner, all));
}

void gc_copy(void *to, const void *from, size_t count) {
    const transfer all = {to, from, count};
    if (count > 0 && !TRY_ANY(try_copy_fields(path, all))) {
        copy_fields_checked(all);
    }
}

/* ---- gc_load, gc_exchange and gc_compare_exchange. In a shared heap all accesses to the field are
 * sequentially consistent. The pointer that is read has no hold until the scope takes it, but nothing can
 * free it in between: its link goes in an epoch that cannot end while this thread is busy or has the lock. */

typedef struct {
    const char *call;
    void *parent;
    void **field;
    bool compares;
    void *prev; /* what is expected, or else what was found */
    void *now;
    bool is_stored;
} swap;

ALWAYS_INLINE bool is_aligned_field(const void *field) {
    return field && (uintptr_t)field % sizeof(void *) == 0;
}

ALWAYS_INLINE void *load_field(const void *field) {
    interleave();
    void *const value = __atomic_load_n((void *const *)field, __ATOMIC_SEQ_CST);
    interleave();
    return value;
}

ALWAYS_INLINE bool replace_field(void **field, void *prev, void *now) {
    interleave();
    const bool stored =
        __atomic_compare_exchange_n(field, &prev, now, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    interleave();
    return stored;
}

static gc_heap *heap_for_field(const char *call, const void *field) {
    gc_heap *const heap = heap_for_call(call);
    if (heap && !is_aligned_field(field)) {
        report(&heap->graph.errors, GC_ERR_POINTER, call, "the field (%p) is %s", field,
               field ? "not aligned as a pointer is" : "NULL");
        return NULL;
    }
    return heap;
}

/* NULL needs no room, but the lack of that is also how a call finds out that it has no heap. */
ALWAYS_INLINE bool try_load(call_path path, const void *field, void **value) {
    gc_stack *const stack = path.mutator->stacks.current;
    node *found = NULL;
    if (UNLIKELY(!is_aligned_field(field) || !find_child(path, *value = load_field(field), &found) ||
                 ((found || !path.is_shared) && !stack_has_room(stack)))) {
        return false;
    }
    if (found) {
        stack_push(stack, found);
    }
    return true;
}

static NEVER_INLINE void *load_checked(const void *field) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_field("gc_load", field);
    void *const value = heap ? load_field(field) : NULL;
    const node *const owner = value ? place_of(&heap->mutator, field).owner : NULL;
    const bool is_declared =
        owner && node_has(owner, NODE_TYPED) &&
        fields_include(owner, word_of_field(owner, payload_of(&heap->graph.space, owner), field));
    const node *const found = is_declared ? replaced_value(heap, value)
                              : value     ? object_argument(heap, "gc_load", "the field's value", value)
                                          : NULL;
    if (!found) {
        return is_declared ? value : NULL;
    }
    scope_hold(&heap->mutator.stacks, found);
    scheduler_after_call(heap);
    return value;
}

static NEVER_INLINE void *load_any(const void *field) {
    void *value = NULL;
    return TRY_ANY(try_load(path, field, &value)) ? value : load_checked(field);
}

/* Most programs that load a field share their heap, so that kind comes first here. */
void *(gc_load)(const void *field) {
    void *value = NULL;
    return LIKELY(current_thread ? TRY_SHARED(TIER_INLINE, try_load(path, field, &value))
                                 : TRY_UNSHARED(TIER_INLINE, try_load(path, field, &value)))
               ? value
               : load_any(field);
}

/* Another thread may read the field as soon as it is stored, and may go on using what it has read after the
 * parent has died. So neither may be left to this thread's minor. A node that is published needs a hold in
 * the same log, and a change with no children is one. */
ALWAYS_INLINE void publish_with_hold(mutator_state *mutator, node *subject) {
    if (subject && !node_is_old(subject)) {
        mutator_publish(mutator, subject);
        link_cache_append(&mutator->cache, subject, NULL, NULL);
    }
}

ALWAYS_INLINE bool find_swapped(call_path path, bool is_typed, const void *value, node **found) {
    return is_typed ? find_field_value(path, value, found) : find_child(path, value, found);
}

/* In a shared heap the store comes before the change of links, so that must not fail: the log has room for
 * it, and for a hold on a young parent. If the store fails, the new child needs that place for a hold of its
 * own.
 */
ALWAYS_INLINE bool try_swap(call_path path, swap *asked) {
    mutator_state *const mutator = path.mutator;
    node *owner = NULL;
    node *added = NULL;
    node *removed = NULL;
    if (UNLIKELY(!is_aligned_field((const void *)asked->field) ||
                 (!path.is_shared && stores_are_waiting(&mutator->stores)) ||
                 !find_parent(path, asked->parent, &owner))) {
        return false;
    }
    const bool is_typed = node_has(owner, NODE_TYPED);
    if (UNLIKELY((is_typed &&
                  !fields_include(owner, word_of_field(owner, asked->parent, (const void *)asked->field))) ||
                 !find_swapped(path, is_typed, asked->now, &added) ||
                 !stack_has_room(mutator->stacks.current) ||
                 mutator->cache.end - mutator->cache.next <= (path.is_shared && !node_is_old(owner)))) {
        return false;
    }
    if (path.is_shared) {
        publish_with_hold(mutator, owner);
    }
    if (is_typed && !may_write_fields(path, owner)) {
        return false;
    }
    bool needs_hold = false;
    bool is_known = true;
    for (;;) {
        void *const prev = asked->compares ? asked->prev : load_field((const void *)asked->field);
        is_known = find_swapped(path, is_typed, prev, &removed);
        if (UNLIKELY(!is_known) || (asked->compares && load_field((const void *)asked->field) != prev)) {
            break;
        }
        if (path.is_shared && UNLIKELY(removed && !node_is_old(removed))) {
            is_known = false;
            break;
        }
        if (path.is_shared && added && !node_is_old(added)) {
            mutator_publish(mutator, added);
            needs_hold = true;
        }
        if (!path.is_shared) {
            if (removed != added &&
                !(is_typed ? !node_is_old(owner) || try_log_field(path, owner, removed, added)
                           : try_relink(path, owner, removed, added, CHILD_EXISTS))) {
                return false;
            }
            *asked->field = asked->now;
        } else if (UNLIKELY(!replace_field(asked->field, prev, asked->now))) {
            continue;
        } else if (removed != added) {
            link_cache_append(&mutator->cache, owner, removed, added);
        }
        if (removed) {
            stack_push(mutator->stacks.current, removed);
        }
        asked->prev = prev;
        return asked->is_stored = true;
    }
    if (needs_hold) {
        link_cache_append(&mutator->cache, added, NULL, NULL);
    }
    return is_known;
}

/* Under the lock, hold_begin publishes the node, and hold_end keeps it until the open epoch has ended. */
static void publish_for_swap(gc_heap *heap, node *subject) {
    if (is_shared(heap) && subject && !node_is_old(subject)) {
        hold_begin(&heap->graph, subject);
        hold_end(&heap->graph, subject);
    }
}

static bool swap_typed(gc_heap *heap, node *owner, swap *asked) {
    node *added = NULL;
    const void *const field = (const void *)asked->field;
    if (!declared_field_argument(heap, asked->call, owner, field) ||
        !field_value_argument(heap, asked->call, owner, asked->now, &added)) {
        return false;
    }
    const size_t word = word_of_field(owner, asked->parent, field);
    publish_for_swap(heap, owner);
    typed_prepare_locked(heap, asked->call, owner, (word_range){word, word + 1});
    do {
        void *const found = load_field(field);
        if (asked->compares && found != asked->prev) {
            return false;
        }
        asked->prev = found;
        publish_for_swap(heap, added);
    } while (!replace_field(asked->field, asked->prev, asked->now));
    typed_replace_locked(heap, owner, field, asked->prev, asked->now, added);
    if (added && field_child(&heap->graph.space, asked->prev) == added) {
        scope_hold(&heap->mutator.stacks, added);
    }
    scheduler_after_call(heap);
    return true;
}

static NEVER_INLINE bool swap_checked(swap *asked) {
    LOCK_IF_SHARED;
    const char *const call = asked->call;
    gc_heap *const heap = heap_for_field(call, (const void *)asked->field);
    node *const owner = heap ? owner_argument(heap, call, asked->parent ? asked->parent : GC_ROOT) : NULL;
    if (owner && node_has(owner, NODE_TYPED)) {
        return swap_typed(heap, owner, asked);
    }
    node *const added = owner && asked->now ? object_argument(heap, call, "now", asked->now) : NULL;
    if (!owner || (asked->now && !added)) {
        return false;
    }
    if (node_has(owner, NODE_CONTAINER)) {
        report(&heap->graph.errors, GC_ERR_POINTER, call,
               "parent (%p) is a weak container, which has no fields", asked->parent);
        return false;
    }
    node *removed = NULL;
    do {
        asked->prev = asked->compares ? asked->prev : load_field((const void *)asked->field);
        removed = asked->prev
                      ? replaced_argument(heap, call, asked->compares ? "expected" : "the field's value",
                                          asked->prev)
                      : NULL;
        if ((asked->prev && !removed) ||
            (asked->compares && load_field((const void *)asked->field) != asked->prev)) {
            return false;
        }
        publish_for_swap(heap, owner);
        publish_for_swap(heap, added);
    } while (!replace_field(asked->field, asked->prev, asked->now));
    if (removed) {
        scope_hold(&heap->mutator.stacks, removed);
    }
    if (removed != added) {
        relink_locked(heap, owner, removed, added);
    }
    scheduler_after_call(heap);
    return true;
}

/* The checked tier gets a copy, so that the request itself can stay in registers. */
ALWAYS_INLINE bool swap_any(swap *asked) {
    if (LIKELY(TRY_ANY(try_swap(path, asked)))) {
        return asked->is_stored;
    }
    swap copy = *asked;
    const bool is_stored = swap_checked(&copy);
    asked->prev = copy.prev;
    return is_stored;
}

void *(gc_exchange)(void *parent, void *field, void *now) {
    swap asked = {.call = "gc_exchange", .parent = parent, .field = field, .now = now};
    return swap_any(&asked) ? asked.prev : NULL;
}

int(gc_compare_exchange)(void *parent, void *field, void *expected, void *now) {
    return swap_any(
        &(swap){"gc_compare_exchange", parent, field, .compares = true, .prev = expected, .now = now});
}
