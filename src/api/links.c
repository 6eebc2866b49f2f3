/* The calls that change what an object or a field holds. They all go through calls/store.h. */
#include "calls/store.h"

/* ---- gc_link. It is also how a full store buffer is emptied, since gc_store calls it when it finds no room.
 */

static NEVER_INLINE gc_error link_checked(gengc_store_entry change) {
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
    const gengc_store_entry change = {parent, prev, now};
    if (UNLIKELY(stores_are_waiting(&current_mutator->stores))) {
        stores_apply(current_mutator->heap);
        scheduler_after_call(current_mutator->heap);
    }
    return LIKELY(TRY_ANY(try_link(path, change, SCOPE_TAKES_PREV))) ? GC_OK : link_checked(change);
}

static NEVER_INLINE gc_error link_inline_shared(void *parent, void *prev, void *now) {
    const gengc_store_entry change = {parent, prev, now};
    return LIKELY(TRY_SHARED(TIER_INLINE, try_link(path, change, SCOPE_TAKES_PREV)))
               ? GC_OK
               : link_any(parent, prev, now);
}

gc_error gc_link(void *parent, void *prev, void *now) {
    const gengc_store_entry change = {parent, prev, now};
    if (LIKELY(TRY_UNSHARED(TIER_INLINE, !stores_are_waiting(&path.mutator->stores) &&
                                             try_link(path, change, SCOPE_TAKES_PREV)))) {
        return GC_OK;
    }
    return current_thread ? link_inline_shared(parent, prev, now) : link_any(parent, prev, now);
}

/* ---- gc_assign. */

/* For a field in an object, which has the value `prev`. A link that goes may be one whose store is still in
 * the buffer. Two plain objects are tested for first, so that the compiler makes a short path for them. */
ALWAYS_INLINE bool try_assign(call_path path, node *owner, void *field, const void *prev, const void *now) {
    node *added = NULL;
    node *removed = NULL;
    if (prev && UNLIKELY(stores_are_waiting(&path.mutator->stores))) {
        return false;
    }
    const bool is_stored = path.tier == TIER_INLINE && prev && find_object(path, now, &added) &&
                                   find_object(path, prev, &removed)
                               ? try_store(path, owner, removed, added, SCOPE_TAKES_PREV)
                               : find_value(path, prev, &removed) && find_value(path, now, &added) &&
                                     try_store(path, owner, removed, added, SCOPE_TAKES_PREV);
    if (LIKELY(is_stored)) {
        field_write(field, now);
    }
    return is_stored;
}

/* A tail pointer or an out-parameter names the same few locals again and again. A thread of a shared heap has
 * no locals of its own, and so never finds one here. */
ALWAYS_INLINE bool try_assign_local(call_path path, void *field, const void *now) {
    mutator_state *const mutator = path.mutator;
    gc_handle *const root = root_of_local(&mutator->fields, &mutator->roots, field);
    node *added = NULL;
    if (!root || !find_object(path, now, &added) || !stack_has_room(mutator->stacks.current)) {
        return false;
    }
    if (root->wanted != added) {
        stack_push(mutator->stacks.current, root->wanted);
    }
    root_change(&mutator->roots, root, added);
    field_write(field, now);
    return true;
}

/* Changes the link of `owner` for one field, or for NULL the field's root, and does not write to the field.
 * The current scope holds what is replaced. */
static void change_hold(gc_heap *heap, node *owner, const void *field, node *now) {
    node *prev = NULL;
    if (owner) {
        if (!TRY_UNSHARED(TIER_INLINE, find_value(path, field_read(field), &prev))) {
            prev = replaced_value(heap, field_read(field));
        }
        if (is_shared(heap) ||
            !TRY_UNSHARED(TIER_ANY, is_ordinary_parent(path, owner) &&
                                        try_store(path, owner, prev, now, SCOPE_TAKES_PREV))) {
            store_locked(heap, owner, prev, now, SCOPE_TAKES_PREV);
        }
    } else if ((prev = field_set(&heap->mutator.fields, &heap->mutator.roots, field, now)) && prev != now) {
        scope_hold(&heap->mutator.stacks, prev);
    }
    scheduler_after_call(heap);
}

/* After an error the field stays as it was, so that it is still what its holds say. */
static NEVER_INLINE void assign_checked(void *field, const void *now) {
    LOCK_IF_SHARED;
    mutator_state *const mutator = current_mutator;
    if (now || !guards_destructor_runs_on(&mutator->guards, field)) {
        const place where = place_of(mutator, field);
        node *added = NULL;
        if (!field_argument("gc_assign", field, where) ||
            !(TRY_UNSHARED(TIER_INLINE, find_value(path, now, &added)) ||
              value_argument(mutator, "gc_assign", now, &added))) {
            return;
        }
        change_hold(mutator->heap, where.owner, field, added);
    }
    field_write(field, now);
}

static NEVER_INLINE void assign_any(void *field, const void *now) {
    node *owner = NULL;
    if (!TRY_ANY(find_owner(path, field, &owner) && try_assign(path, owner, field, field_read(field), now))) {
        assign_checked(field, now);
    }
}

/* The rarer inline cases have functions of their own, so that filling an empty field saves no registers for
 * them. */
static NEVER_INLINE void assign_inline_replacing(void *field, const void *now, node *owner) {
    const void *const prev = field_read(field);
    ASSUME(prev != NULL);
    if (UNLIKELY(!TRY_UNSHARED(TIER_INLINE, try_assign(path, owner, field, prev, now)))) {
        assign_any(field, now);
    }
}

static NEVER_INLINE void assign_inline_local(void *field, const void *now) {
    if (TRY_UNSHARED(TIER_INLINE, try_assign_local(path, field, now))) {
        return;
    }
    if (is_outside_heaps(field)) {
        assign_checked(field, now);
    } else {
        assign_any(field, now);
    }
}

void(gc_assign)(void *field, const void *now) {
    node *owner = NULL;
    if (!TRY_UNSHARED(TIER_INLINE, find_owner(path, field, &owner))) {
        assign_inline_local(field, now);
    } else if (field_read(field)) {
        assign_inline_replacing(field, now, owner);
    } else if (UNLIKELY(!TRY_UNSHARED(TIER_INLINE, try_assign(path, owner, field, NULL, now)))) {
        assign_any(field, now);
    }
}

/* ---- gc_copy. Its usual job is to fill a new object, whose links it then writes into one array in one pass.
 */

typedef struct {
    char *to;
    const char *from; /* NULL stands for NULLs */
    size_t count;
} transfer;

static const void *value_at(const char *values, size_t index) {
    return values ? field_read(values + index * sizeof(void *)) : NULL;
}

static bool are_all_null(const char *values, size_t count) {
    uintptr_t any = 0;
    for (size_t i = 0; i < count; i++) {
        any |= (uintptr_t)field_read(values + i * sizeof(void *));
    }
    return any == 0;
}

/* Returns false, with no link made, if that takes more than appending to an array. */
ALWAYS_INLINE bool link_in_one_pass(mutator_state *mutator, node *owner, transfer all, bool is_shared_heap) {
    /* In a shared heap a young node may be another thread's, which only place_of deals with. */
    const node_flags usual = is_shared_heap ? NODE_PLAIN | NODE_OLD : NODE_PLAIN;
    link_state *const links = &mutator->graph->links;
    if (node_is_old(owner) || all.count <= INLINE_LINKS || !all.from || !are_all_null(all.to, all.count)) {
        return false;
    }
    spill_array *const array = links_reserve(links, owner, all.count);
    if (!array) {
        return false;
    }
    const address_map_state *const map = space_map(&mutator->graph->space);
    cell_id *const first = array->ids + array->length;
    cell_id *next = first;
    for (const char *at = all.from; at < all.from + all.count * sizeof(void *); at += sizeof(void *)) {
        const void *const value = field_read(at);
        if (LIKELY(address_check_inline(map, (uintptr_t)value)) &&
            LIKELY(
                ((is_shared_heap ? node_state_acquire(node_before(value)) : node_state(node_before(value))) &
                 usual) == usual)) {
            *next++ = id_of(node_before(value));
        } else if (value && !is_outside_heaps(value)) {
            const place found = place_of(mutator, without_tag((uintptr_t)value));
            if (!found.owner) {
                links_commit(links, owner, 0);
                return false;
            }
            *next++ = id_of(found.owner);
        }
    }
    commit_links(mutator->heap, owner, (size_t)(next - first));
    return true;
}

/* False after a report. */
static bool find_copied(const void *value, node **found) {
    return TRY_UNSHARED(TIER_INLINE, find_value(path, value, found)) ||
           value_argument(current_mutator, "gc_copy", value, found);
}

static bool values_are_usable(transfer all) {
    node *found = NULL;
    for (size_t i = 0; i < all.count; i++) {
        if (!find_copied(value_at(all.from, i), &found)) {
            return false;
        }
    }
    return true;
}

/* Where the ranges overlap, the values are in the object both before and after. So shifting a vector changes
 * only the links of what enters at one end and leaves at the other. */
static transfer without_overlap(transfer all) {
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

/* Changes the links of `owner`, or for NULL the roots of the fields. */
static void change_each(gc_heap *heap, node *owner, transfer part) {
    for (size_t i = 0; i < part.count; i++) {
        const void *const field = part.to + i * sizeof(void *);
        const void *const now = value_at(part.from, i);
        node *added = NULL;
        if ((!owner || field_read(field) != now) && find_copied(now, &added)) {
            change_hold(heap, owner, field, added);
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

/* False after a report, with nothing changed. */
static NEVER_INLINE bool change_holds(mutator_state *mutator, transfer all) {
    if (guards_destructor_runs_on(&mutator->guards, all.to) &&
        (!all.from || are_all_null(all.from, all.count))) {
        return true;
    }
    const place where = place_of(mutator, all.to);
    if (!field_argument("gc_copy", all.to, where) || !fits(mutator, where.owner, all)) {
        return false;
    }
    if (where.owner && (mutator->sharing ? link_in_one_pass(mutator, where.owner, all, true)
                                         : link_in_one_pass(mutator, where.owner, all, false))) {
        scheduler_after_call(mutator->heap);
        return true;
    }
    const transfer changing = where.owner ? without_overlap(all) : all;
    if (!values_are_usable(changing)) {
        return false;
    }
    change_each(mutator->heap, where.owner, changing);
    return true;
}

void gc_copy(void *to, const void *from, size_t count) {
    LOCK_IF_SHARED;
    if (count == 0 || !change_holds(current_mutator, (transfer){to, from, count})) {
        return;
    }
    if (from) {
        memmove(to, from, count * sizeof(void *));
    } else {
        memset(to, 0, count * sizeof(void *));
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
    const node *const found = value ? object_argument(heap, "gc_load", "the field's value", value) : NULL;
    if (!found) {
        return NULL;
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
                 !find_parent(path, asked->parent, &owner) || !find_child(path, asked->now, &added) ||
                 !stack_has_room(mutator->stacks.current) ||
                 mutator->cache.end - mutator->cache.next <= (path.is_shared && !node_is_old(owner)))) {
        return false;
    }
    if (path.is_shared) {
        publish_with_hold(mutator, owner);
    }
    bool needs_hold = false;
    bool is_known = true;
    for (;;) {
        void *const prev = asked->compares ? asked->prev : load_field((const void *)asked->field);
        is_known = find_child(path, prev, &removed);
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
            if (removed != added && !try_relink(path, owner, removed, added, CHILD_EXISTS)) {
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

static NEVER_INLINE bool swap_checked(swap *asked) {
    LOCK_IF_SHARED;
    const char *const call = asked->call;
    gc_heap *const heap = heap_for_field(call, (const void *)asked->field);
    node *const owner = heap ? parent_argument(heap, call, asked->parent ? asked->parent : GC_ROOT) : NULL;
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
