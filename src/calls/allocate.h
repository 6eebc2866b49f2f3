/* The one way in which a call makes or resizes an object, in its three tiers (call.h).
 *
 * Outside the checked tier, an allocation pops a free cell from its mutator's supply of that size, as long as
 * the budget lasts. It never collects, except that a thread of a shared heap may run its own minor to renew
 * its budget. The checked tier collects in scheduler_before_allocation, refills the supply in new_node, and
 * gets a new budget in scheduler_after_allocation. A shared heap collects as the lock is taken, and grants
 * the budget as it is given up (see LOCK_IF_SHARED). */
#ifndef GENGC_CALLS_ALLOCATE_H
#define GENGC_CALLS_ALLOCATE_H

#include "calls/typed.h"

#define CALLER ((label){.site = __builtin_return_address(0)})

/* Who is to hold a new node. */
typedef enum { HELD_BY_SCOPE, HELD_BY_PARENT, HELD_BY_CALLER } new_node_holder;

/* An allocation that needs no check. */
typedef struct {
    size_t size;
    new_node_holder held_by;
    node *parent;
    label made;
    gc_finalizer destructor;
    bool zeroes_large; /* a smaller payload is the caller's to zero */
} cell_request;

/* Whether a medium payload of this class can be taken from its supply, with room before the next sample for
 * its node's cell too. */
ALWAYS_INLINE bool has_medium_cell(const mutator_state *mutator, size_class class_index) {
    const budget_state *const budget = &mutator->budget;
    return budget->left->young_work >= COST_MEDIUM &&
           supply_free_cells(&mutator->exposed.supplies[class_index]) > 0 &&
           (LIKELY(!budget->samples.interval) ||
            budget_room_before_sample(budget) >= class_size[class_index] + class_size[1]);
}

/* Give a new node its remote payload, and return that. */
void *attach_medium_payload(mutator_state *mutator, node *fresh, size_t size);
void *attach_large_payload(mutator_state *mutator, node *fresh, remote_payload large);
/* The address is NULL unless the budget allows one, and in a shared heap the thread has one in stock. */
remote_payload take_large_payload(call_path path, size_t size, bool zeroed);
/* For one that has just been taken. */
void return_large_payload(call_path path, remote_payload large);

/* Without memory the object is left with no label. */
void label_locked(gc_heap *heap, node *object, label given);

/* The label's word, if that can be noted for a new node in this cell without a search. Otherwise 0. */
ALWAYS_INLINE uintptr_t label_word_at_hand(call_path path, const node *cell, label made) {
    const bool has_place =
        path.is_shared ? label_word_of(cell) != NULL : label_log_has_room(&path.mutator->heap->new_labels);
    return LIKELY(has_place) ? label_word_for(path.mutator->labels, made) : 0;
}

/* A young parent gets its link in place, and an old one through the link cache, which has to have room. */
ALWAYS_INLINE bool try_hold_new(call_path path, cell_request asked, node *fresh) {
    if (asked.held_by != HELD_BY_SCOPE) {
        return asked.held_by == HELD_BY_CALLER || try_relink(path, asked.parent, NULL, fresh, CHILD_IS_NEW);
    }
    if (UNLIKELY(!stack_has_room(path.mutator->stacks.current))) {
        return false;
    }
    stack_push(path.mutator->stacks.current, fresh);
    return true;
}

/* Makes a young node, and gives it to its holder. All that can fail comes before the cell is taken. An old
 * parent of a shared heap publishes its child, which nothing may touch after that, so there the link comes
 * last. */
ALWAYS_INLINE bool try_take(call_path path, cell_request asked, node **made, void **object) {
    mutator_state *const mutator = path.mutator;
    const bool is_any = path.tier == TIER_ANY;
    const bool is_small =
        path.tier == TIER_INLINE ? asked.size < mutator->exposed.size_limit : asked.size <= SMALL_PAYLOAD_MAX;
    if (UNLIKELY(!is_small) && !is_any) {
        return false;
    }
    const size_class class_index =
        nursery_class(&mutator->nursery, is_small ? asked.size : sizeof(remote_payload));
    cell_supply *const supply = mutator->exposed.supplies + class_index;
    node **const next = supply->next;
    const size_t cell_size = mutator->exposed.cell_size[class_index];
    if (UNLIKELY((mutator->exposed.budget.bytes <= 0 &&
                  !(is_any && budget_has_in_reserve(&mutator->budget, cell_size))) ||
                 next == supply->limit)) {
        return false;
    }
    node *const fresh = *next;
    ASSUME(fresh != NULL);

    const bool is_labelled = path.tier == TIER_LABELLED || (is_any && mutator->labels);
    const uintptr_t word = is_labelled ? label_word_at_hand(path, fresh, asked.made) : 0;
    gc_finalizer *const destructor = asked.destructor ? destructor_place_of(fresh) : NULL;
    const bool is_medium = !is_small && asked.size <= MEDIUM_PAYLOAD_MAX;
    const bool links_last =
        path.is_shared && is_any && asked.held_by == HELD_BY_PARENT && node_is_old(asked.parent);
    if (UNLIKELY((is_labelled && !word && (path.is_shared || !is_any)) || (asked.destructor && !destructor) ||
                 (is_medium && !has_medium_cell(mutator, nursery_class(&mutator->nursery, asked.size))) ||
                 (links_last && !link_cache_has_room(&mutator->cache)))) {
        return false;
    }
    remote_payload large = {0};
    if (!is_small && !is_medium &&
        !(large = take_large_payload(path, asked.size, asked.zeroes_large)).address) {
        return false;
    }
    if (!links_last && UNLIKELY(!try_hold_new(path, asked, fresh))) {
        if (large.address) {
            return_large_payload(path, large);
        }
        return false;
    }

    /* Reading the budget again is cheaper than keeping it, which would need one register too many. */
    FORGET_LOADED_VALUES();
    budget_spend(&mutator->budget, cell_size);
    supply_take(supply, next, fresh, path.is_shared ? mutator->young_state : NODE_PLAIN);
    *made = fresh;
    *object = is_small    ? fresh + 1
              : is_medium ? attach_medium_payload(mutator, fresh, asked.size)
                          : attach_large_payload(mutator, fresh, large);
    if (is_labelled && path.is_shared) {
        atomic_store_explicit(label_word_of(fresh), word, memory_order_relaxed);
    } else if (is_labelled && word) {
        label_log_add(&mutator->heap->new_labels, fresh, word);
    } else if (is_labelled) {
        label_locked(mutator->heap, fresh, asked.made);
    }
    if (asked.destructor) {
        destructor_set_at(destructor, fresh, asked.destructor);
    }
    return !links_last || try_hold_new(path, asked, fresh);
}

/* try_take for a parent that is given as the program's pointer. With NULL the scope holds the object. */
ALWAYS_INLINE bool try_allocate(call_path path, size_t size, const void *parent, label made,
                                bool zeroes_large, void **object) {
    cell_request asked = {.size = size, .held_by = HELD_BY_SCOPE, .made = made, .zeroes_large = zeroes_large};
    node *fresh = NULL;
    /* no_mutator fails this test, so a thread of a shared heap loses no time on the parent. */
    if (path.tier == TIER_INLINE && UNLIKELY(size >= path.mutator->exposed.size_limit)) {
        return false;
    }
    if (!parent) {
        return try_take(path, asked, &fresh, object);
    }
    asked.held_by = HELD_BY_PARENT;
    /* An old parent of a shared heap has to publish its child, so the inline tier takes only a new node of
     * the thread's. */
    if (path.is_shared && path.tier == TIER_INLINE) {
        asked.parent = node_before(parent);
        return LIKELY(address_check_inline(path.mutator->map, (uintptr_t)parent) &&
                      node_state(asked.parent) == path.mutator->young_state) &&
               try_take(path, asked, &fresh, object);
    }
    return find_parent(path, parent, &asked.parent) && try_take(path, asked, &fresh, object);
}

/* TRY_ANY for an allocation. A thread whose budget is spent runs its own minor here, without the lock, and
 * tries again if that has renewed the budget. */
#define TRY_ANY_ALLOCATION(attempt)                                                                          \
    __extension__({                                                                                          \
        bool has_allocated = false;                                                                          \
        do {                                                                                                 \
            has_allocated = TRY_ANY(attempt);                                                                \
        } while (UNLIKELY(!has_allocated) && current_thread && thread_collect_and_renew(current_thread));    \
        has_allocated;                                                                                       \
    })

/* The inline tier of a whole allocation. A zeroed object for the scope is most likely from gc_new, and its
 * fields are the next to be assigned. */
ALWAYS_INLINE bool try_allocate_inline(call_path path, size_t size, const void *parent, label made,
                                       bool zeroed, void **object) {
    if (UNLIKELY(!try_allocate(path, size, parent, made, zeroed, object))) {
        return false;
    }
    if (zeroed && !parent) {
        budget_note_newest(&path.mutator->budget, (extent){*object, size});
    }
    return true;
}

/* What follows when the first try of `allocate` has failed. Each goes on to the next tier by itself. */
typedef void *allocator(size_t size, void *parent, label made, const char *call, bool zeroed);
void *allocate_inline_shared(size_t size, void *parent, const void *site, const char *call);
void *allocate_inline_shared_zeroed(size_t size, void *parent, label made, const char *call);
allocator allocate_inline_with_site;
allocator allocate_inline_with_name;
allocator allocate_any;

/* Makes an object with no finalizer and no alignment of its own. NULL after a report, with errno set. It is
 * inlined into the public function, and so knows the place that has called that. */
ALWAYS_INLINE void *allocate(size_t size, void *parent, const char *name, const char *call, bool zeroed) {
    void *object = NULL;
    if (LIKELY(TRY_UNSHARED(TIER_INLINE,
                            try_allocate_inline(path, size, parent, (label){0}, zeroed, &object)))) {
        return zeroed ? gengc_zero(object, size) : object;
    }
    const label made = {name, CALLER.site};
    if (current_thread) {
        return zeroed ? allocate_inline_shared_zeroed(size, parent, made, call)
                      : allocate_inline_shared(size, parent, made.site, call);
    }
    if (current_mutator->labels) {
        return name ? allocate_inline_with_name(size, parent, made, call, zeroed)
                    : allocate_inline_with_site(size, parent, made, call, zeroed);
    }
    return allocate_any(size, parent, made, call, zeroed);
}

/* As gc_realloc, for an object that is not NULL. */
void *reallocate(void *object, size_t size, const void *site);

/* ---- The checked tier. */

typedef struct {
    const char *call;
    size_t size;
    size_t alignment; /* 0, or a power of two up to LARGE_ALIGNMENT_MAX */
    bool zeroed;
    void *parent;
    bool is_held_by_caller; /* and so by no parent or scope */
    bool is_owned;          /* it is born old, for the caller to turn owned at once */
    gc_finalizer finalizer;
    const type_record *type; /* NULL for an object with none */
    label made;
    node *argument;   /* is kept alive during the call, as the parent is */
    bool is_last_try; /* set by allocate.c */
} allocation;

/* Makes the object, and gives it to its parent or the scope. NULL after a report, with errno set. */
node *allocate_node_locked(gc_heap *heap, const allocation *asked);
/* Also takes the lock of the current heap, and returns the payload. */
void *allocate_checked(const allocation *asked);

/* False after a report, with errno set. */
bool alignment_argument(const char *call, size_t alignment);
/* The node of an object that may be resized or cloned to that size. NULL after a report, with errno set. The
 * heap may be NULL. */
node *resizable_argument(gc_heap *heap, const char *call, const void *object, size_t size);
void report_no_memory_for_object(gc_heap *heap, const char *call, size_t size);

#endif
