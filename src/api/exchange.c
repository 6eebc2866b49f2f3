/* gc_load, gc_exchange and gc_compare_exchange. All accesses to the field are sequentially consistent.
 *
 * In a shared heap the pointer that is read has no hold until the scope takes it. Nothing can free it in
 * between: its link goes in an epoch that cannot end while this thread is busy or has the lock. */
#include "api/arguments.h"
#include "api/current.h"
#include "api/unlocked.h"
#include "graph/hold.h"
#include "mutator/link.h"
#include "mutator/member_link.h"
#include "mutator/stack.h"

typedef struct {
    const char *call;
    void *parent;
    void **field;
    bool compares;
    void *prev; /* what is expected, or else what was found */
    void *now;
} swap;

typedef enum { NEEDS_LOCK, STORED, NOT_STORED } swap_outcome;

ALWAYS_INLINE bool is_aligned_field(const void *field) {
    return field && (uintptr_t)field % sizeof(void *) == 0;
}

ALWAYS_INLINE void *read_field(const void *field) {
    interleave();
    void *const value = __atomic_load_n((void *const *)field, __ATOMIC_SEQ_CST);
    interleave();
    return value;
}

ALWAYS_INLINE bool replace(void **field, void *prev, void *now) {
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

static NEVER_INLINE void *load_slowly(const void *field) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_field("gc_load", field);
    void *const value = heap ? read_field(field) : NULL;
    const node *const found = value ? object_argument(heap, "gc_load", "the field's value", value) : NULL;
    if (!found) {
        return NULL;
    }
    scope_hold(&heap->mutator.stacks, found);
    scheduler_after_call(heap);
    return value;
}

ALWAYS_INLINE bool load_while_busy(member_state *member, const void *field, void **value, bool is_quick) {
    gc_stack *const stack = member->mutator.stacks.current;
    if (!(*value = read_field(field))) {
        return true;
    }
    const node *const found = !is_quick                          ? member_find(member, *value)
                              : member_has_plain(member, *value) ? node_before(*value)
                                                                 : NULL;
    if (UNLIKELY(!found || !stack_has_room(stack))) {
        return false;
    }
    stack_push(stack, found);
    return true;
}

static NEVER_INLINE void *load_less_quickly(const void *field) {
    member_state *const member = current_member;
    void *value = NULL;
    return WHILE_BUSY(member, load_while_busy(member, field, &value, false)) ? value : load_slowly(field);
}

void *(gc_load)(const void *field) {
    member_state *const member = current_member;
    void *value = NULL;
    if (UNLIKELY(!is_aligned_field(field))) {
        return load_slowly(field);
    }
    if (member) {
        return LIKELY(FIRST_TRY(member, load_while_busy(member, field, &value, true)))
                   ? value
                   : load_less_quickly(field);
    }
    const mutator_state *const mutator = current_mutator;
    value = read_field(field);
    if (UNLIKELY(!stack_has_room(mutator->stacks.current) || (value && !is_plain_object(mutator, value)))) {
        return load_slowly(field);
    }
    if (value) {
        stack_push(mutator->stacks.current, node_before(value));
    }
    return value;
}

/* Another thread may read the field as soon as it is stored, and may go on using what it has read after the
 * parent has died. So neither may be left to this thread's minor. */
static void publish_for_swap(gc_heap *heap, node *subject) {
    if (is_shared(heap) && subject && !node_is_old(subject)) {
        hold_begin(&heap->graph, subject);
        hold_end(&heap->graph, subject);
    }
}

static NEVER_INLINE bool swap_slowly(swap *asked) {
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
        asked->prev = asked->compares ? asked->prev : read_field((const void *)asked->field);
        removed = asked->prev
                      ? replaced_argument(heap, call, asked->compares ? "expected" : "the field's value",
                                          asked->prev)
                      : NULL;
        if ((asked->prev && !removed) ||
            (asked->compares && read_field((const void *)asked->field) != asked->prev)) {
            return false;
        }
        publish_for_swap(heap, owner);
        publish_for_swap(heap, added);
    } while (!replace(asked->field, asked->prev, asked->now));
    if (removed) {
        scope_hold(&heap->mutator.stacks, removed);
    }
    if (removed != added) {
        mutator_link(&heap->mutator, owner, removed, added);
    }
    scheduler_after_call(heap);
    return true;
}

/* A node that is published needs a hold in the same log. For `now` that is the new link, if it is made. */
ALWAYS_INLINE swap_outcome swap_while_busy(member_state *member, swap *asked) {
    link_cache_state *const log = &member->mutator.cache;
    gc_stack *const stack = member->mutator.stacks.current;
    node *const owner = member_find_parent(member, asked->parent);
    node *const added = asked->now ? member_find(member, asked->now) : NULL;
    if (UNLIKELY(!owner || (asked->now && !added) || !stack_has_room(stack) || !link_cache_has_room(log))) {
        return NEEDS_LOCK;
    }
    if (UNLIKELY(!node_is_old(owner))) {
        member_publish(member, owner);
        link_cache_append(log, owner, NULL, NULL);
    }
    bool needs_hold = false;
    swap_outcome outcome = NEEDS_LOCK;
    for (;;) {
        void *const prev = asked->compares ? asked->prev : read_field((const void *)asked->field);
        node *const removed = prev ? member_find(member, prev) : NULL;
        if (UNLIKELY(prev && !removed)) {
            break;
        }
        if (asked->compares && read_field((const void *)asked->field) != prev) {
            outcome = NOT_STORED;
            break;
        }
        if (UNLIKELY(removed && !node_is_old(removed))) {
            break;
        }
        if (added && !node_is_old(added)) {
            member_publish(member, added);
            needs_hold = true;
        }
        if (LIKELY(replace(asked->field, prev, asked->now))) {
            asked->prev = prev;
            if (removed) {
                stack_push(stack, removed);
            }
            if (removed != added) {
                link_cache_append(log, owner, removed, added);
            }
            return STORED;
        }
    }
    if (needs_hold) {
        link_cache_append(log, added, NULL, NULL);
    }
    return outcome;
}

/* With one user there is no race, and gc_link does the rest once every argument is known to be good. */
ALWAYS_INLINE swap_outcome swap_alone(const mutator_state *mutator, swap *asked) {
    void *const prev = *asked->field;
    if (!stack_has_room(mutator->stacks.current) || prev == asked->now ||
        (asked->compares && prev != asked->prev) ||
        (asked->parent && !is_plain_object(mutator, asked->parent)) ||
        (prev && !is_plain_object(mutator, prev)) || (asked->now && !is_plain_object(mutator, asked->now))) {
        return NEEDS_LOCK;
    }
    gc_link(asked->parent, prev, asked->now);
    *asked->field = asked->now;
    asked->prev = prev;
    return STORED;
}

ALWAYS_INLINE bool swap_any_way(swap *asked) {
    member_state *const member = current_member;
    swap_outcome outcome = NEEDS_LOCK;
    if (LIKELY(is_aligned_field((const void *)asked->field))) {
        outcome =
            member ? WHILE_BUSY(member, swap_while_busy(member, asked)) : swap_alone(current_mutator, asked);
    }
    return LIKELY(outcome != NEEDS_LOCK) ? outcome == STORED : swap_slowly(asked);
}

void *(gc_exchange)(void *parent, void *field, void *now) {
    swap asked = {.call = "gc_exchange", .parent = parent, .field = field, .now = now};
    return swap_any_way(&asked) ? asked.prev : NULL;
}

int(gc_compare_exchange)(void *parent, void *field, void *expected, void *now) {
    return swap_any_way(&(swap){"gc_compare_exchange", parent, field, true, expected, now});
}
