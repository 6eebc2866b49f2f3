/* gc_copy. Its usual job is to fill a new object, whose links it then writes into one array in one pass. */
#include "api/arguments.h"
#include "api/assign.h"
#include "api/current.h"
#include "mutator/charge.h"
#include "mutator/link.h"
#include "schedule/scheduler.h"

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

/* In a shared heap a young node may be another thread's, which only place_of_value deals with. */
ALWAYS_INLINE bool is_usual(const node *child, bool is_shared_heap) {
    return is_shared_heap ? (~node_state_acquire(child) & (NODE_PLAIN | NODE_OLD)) == 0
                          : node_has(child, NODE_PLAIN);
}

/* Returns false, with no link made, if that takes more than appending to an array. */
ALWAYS_INLINE bool link_in_one_pass(mutator_state *mutator, node *owner, transfer all, bool is_shared_heap) {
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
            LIKELY(is_usual(node_before(value), is_shared_heap))) {
            *next++ = id_of(node_before(value));
        } else if (value && !is_outside_heaps(value)) {
            const place found = place_of_value(mutator, value);
            if (!found.owner) {
                links_commit(links, owner, 0);
                return false;
            }
            *next++ = id_of(found.owner);
        }
    }
    mutator_commit_links(mutator, owner, (size_t)(next - first));
    return true;
}

static bool values_are_usable(const mutator_state *mutator, transfer all) {
    node *found = NULL;
    for (size_t i = 0; i < all.count; i++) {
        const void *const value = value_at(all.from, i);
        if (!value_quickly(mutator, value, &found) && !value_is_usable(mutator, "gc_copy", value, &found)) {
            return false;
        }
    }
    return true;
}

static node *node_of_value(const mutator_state *mutator, const void *value) {
    node *found = NULL;
    return value_quickly(mutator, value, &found) ? found : place_of_value(mutator, value).owner;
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

static void change_links(mutator_state *mutator, node *owner, transfer part) {
    for (size_t i = 0; i < part.count; i++) {
        const void *const prev = value_at(part.to, i);
        const void *const now = value_at(part.from, i);
        if (prev != now) {
            node *removed = NULL;
            if (!value_quickly(mutator, prev, &removed)) {
                removed = replaced_value(mutator->heap, prev);
            }
            assign_link(mutator, owner, removed, node_of_value(mutator, now));
            scheduler_after_call(mutator->heap);
        }
    }
}

static void change_roots(mutator_state *mutator, transfer all) {
    for (size_t i = 0; i < all.count; i++) {
        assign_root(mutator, all.to + i * sizeof(void *), node_of_value(mutator, value_at(all.from, i)));
        scheduler_after_call(mutator->heap);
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
static bool change_holds(mutator_state *mutator, transfer all) {
    if (guards_cover_destroyed(&mutator->guards, all.to) &&
        (!all.from || are_all_null(all.from, all.count))) {
        return true;
    }
    const place where = place_of(mutator, all.to);
    if (!field_is_usable(mutator, "gc_copy", all.to, where) || !fits(mutator, where.owner, all)) {
        return false;
    }
    if (where.owner && (mutator->sharing ? link_in_one_pass(mutator, where.owner, all, true)
                                         : link_in_one_pass(mutator, where.owner, all, false))) {
        scheduler_after_call(mutator->heap);
        return true;
    }
    const transfer changing = where.owner ? without_overlap(all) : all;
    if (!values_are_usable(mutator, changing)) {
        return false;
    }
    if (where.owner) {
        change_links(mutator, where.owner, changing);
    } else {
        change_roots(mutator, changing);
    }
    return true;
}

static NEVER_INLINE void copy(void *to, const void *from, size_t count) {
    if (count == 0 || !change_holds(current_mutator, (transfer){to, from, count})) {
        return;
    }
    if (from) {
        memmove(to, from, count * sizeof(void *));
    } else {
        memset(to, 0, count * sizeof(void *));
    }
}

void gc_copy(void *to, const void *from, size_t count) {
    LOCK_IF_SHARED;
    copy(to, from, count);
}
