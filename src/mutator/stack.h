/* Scope stacks, and which of their entries are counted. A program has one stack, or one for each coroutine.
 * Calls act on the current stack, and the others are parked.
 *
 * Most scopes end before the next minor, so pushing an entry does not count it. A minor counts the entries
 * above the watermark and raises it, and so does parking a stack. Thus no minor looks at an entry twice, or
 * at a parked stack at all. Only this module writes to a gc_stack. */
#ifndef GENGC_MUTATOR_STACK_H
#define GENGC_MUTATOR_STACK_H

#include "graph/frame.h"

#include <stdatomic.h>

enum {
    STACK_FIRST_CAPACITY = 32,
    /* A stack this full is packed instead of grown, which bounds the time of any call that goes over it. */
    STACK_CAPACITY_MAX = 1024
};

/* Each scope's entries follow a marker, which saves the `base` of the scope around it. Packing moves all
 * entries into `frames`, and drops the markers.
 *
 *   entries:  id id [marker] id id [marker] id id
 *                            ^watermark     ^base ^top */
struct gc_stack {
    gengc_scopes scopes;
    size_t packed_depth; /* how many of the open scopes have no marker */
    size_t refused;      /* open scopes past the limit of depth, for which gc_leave is to do nothing */
    frame *frames;       /* innermost first */
    list_link link;
    const graph_state *owner;
    /* The stacks in which it is current, or NULL while it is parked. Threads take and park it without the
     * lock. */
    _Atomic(struct stack_state *) user;
    cell_id first_entries[STACK_FIRST_CAPACITY];
};

/* It has no room and no scope, and is never written. */
extern HIDDEN gc_stack no_stack;

typedef struct stack_state {
    gc_stack *current;
    gengc_scopes **exposed; /* where the inline cases find the current one */
    gc_stack *own;          /* what gc_stack_use(NULL) stands for */
    graph_state *graph;
    frame_state *frames;
    list all;
    size_t capacity_max;      /* STACK_CAPACITY_MAX, or less under a short max_pause */
    size_t total_capacity;    /* of all stacks */
    size_t entries_elsewhere; /* in frames of open scopes, and in parked stacks */
    gc_stack first;
} stack_state;

static inline void stacks_expose(stack_state *stacks, gengc_scopes **place) {
    stacks->exposed = place;
}

static inline void stacks_set_current(stack_state *stacks, gc_stack *stack) {
    stacks->current = stack;
    *stacks->exposed = &stack->scopes;
}

/* `stacks` is all zeros, but for stacks_expose. */
void stacks_init(stack_state *stacks, graph_state *graph, frame_state *frames);

static inline void stacks_limit_capacity(stack_state *stacks, size_t capacity) {
    assert(capacity <= STACK_CAPACITY_MAX);
    stacks->capacity_max = capacity;
}

/* In all open scopes of all stacks. */
size_t stacks_entry_count(const stack_state *stacks);
/* Those that have not been packed, and all that the innermost scope has. */
size_t stack_recent_entries(const gc_stack *stack);

/* In a shared heap all stacks are listed in the heap's state, whose `current` is no_stack unless it has
 * borrowed a thread's. A thread's state has only `current`, `own`, and in `entries_elsewhere` how many
 * entries it had when it last got them back. Without the lock the thread changes only what lies above the
 * watermark, and may raise that over entries whose counts it has logged. */
static inline void stacks_start_with(stack_state *of_thread, gc_stack *own) {
    stacks_set_current(of_thread, of_thread->own = own);
    atomic_store_explicit(&own->user, of_thread, memory_order_relaxed);
}

void stacks_borrow(stack_state *stacks, stack_state *of_thread);
void stacks_give_back(stack_state *stacks, stack_state *of_thread);
/* For a heap that begins or ends being shared with no thread to take or give its stack. */
void stacks_vacate(stack_state *stacks);
void stacks_occupy_first(stack_state *stacks);

/* NULL without memory. */
gc_stack *stack_new(stack_state *stacks);
/* Frees a parked stack. The heap's first stack is only emptied. */
void stack_free(stack_state *stacks, gc_stack *stack);
/* In a shared heap `stack` has been claimed. */
void stack_switch(stack_state *stacks, gc_stack *stack);
/* stack_switch for a busy thread, whose current stack has no new holds. */
void stack_switch_unlocked(stack_state *of_thread, gc_stack *stack);

/* Returns NULL if that has made a parked stack theirs, and otherwise its user. The acquire pairs with the
 * release of parking. */
static inline stack_state *stack_claim(stack_state *stacks, gc_stack *stack) {
    stack_state *user = NULL;
    atomic_compare_exchange_strong_explicit(&stack->user, &user, stacks, memory_order_acquire,
                                            memory_order_acquire);
    return user;
}

/* For a thread that has logged the hold of the entry at the watermark. The marker may read that entry at
 * once, and by the release sees its node old. */
ALWAYS_INLINE void stack_raise_watermark(gc_stack *stack) {
    __atomic_store_n(&stack->scopes.watermark, stack->scopes.watermark + 1, __ATOMIC_RELEASE);
}

/* Doubles the capacity of the current stack. False, with nothing changed, at the limit or without memory. */
bool stack_grow(stack_state *stacks);
/* Counts the current stack's entries above the watermark, and raises that to the top. */
void stack_count_entries(stack_state *stacks);

/* Shades what one stack held at the snapshot. Returns 0 when there are no more. */
work_units stacks_shade_next(stack_state *stacks);

/* A scope's marker stores an index into the entries, at most STACK_CAPACITY_MAX. Every id is larger. */
ALWAYS_INLINE bool stack_entry_is_marker(cell_id entry) {
    return entry.bits <= STACK_CAPACITY_MAX;
}

static inline bool stack_is_counted(const gc_stack *stack) {
    return stack->scopes.watermark == stack->scopes.top;
}

/* Whether all that lies above the watermark is markers. */
static inline bool stack_has_no_new_holds(const gc_stack *stack) {
    size_t at = stack->scopes.watermark;
    while (at < stack->scopes.top && stack_entry_is_marker(stack->scopes.entries[at])) {
        at++;
    }
    return at == stack->scopes.top;
}

ALWAYS_INLINE bool stack_has_room(const gc_stack *stack) {
    return gengc_has_room(&stack->scopes);
}

ALWAYS_INLINE void stack_push(gc_stack *stack, const node *held) {
    assert(stack_has_room(stack));
    gengc_push(&stack->scopes, held);
}

ALWAYS_INLINE void stack_push_marker(gc_stack *stack) {
    assert(stack_has_room(stack));
    gengc_push_marker(&stack->scopes);
}

ALWAYS_INLINE bool stack_can_pop(const gc_stack *stack, size_t margin) {
    return gengc_can_pop(&stack->scopes, margin);
}

ALWAYS_INLINE void stack_pop_entries(gc_stack *stack) {
    assert(stack->scopes.watermark <= stack->scopes.base);
    stack->scopes.top = stack->scopes.base;
}

ALWAYS_INLINE void stack_pop_marker(gc_stack *stack) {
    assert(stack->scopes.base > 0 && stack->scopes.watermark <= stack->scopes.base);
    gengc_pop_marker(&stack->scopes);
}

/* stack_pack moves the entries of the current stack into one frame for each open scope, and drops duplicates.
 * It runs when the stack is full, and at the start of a major.
 *
 * A stack never has more than STACK_CAPACITY_MAX entries, so packing is always short. And a scope that holds
 * millions of objects has nearly all of them in its frame, which is dropped in one step when the scope
 * ends. */

/* What to do when there is no memory for a frame. Only pinning is sure to leave the stack empty. */
typedef enum { PACK_OR_LEAVE_IN_PLACE, PACK_OR_PIN } pack_fallback;

void stack_pack(stack_state *stacks, pack_fallback fallback);

/* The scopes of the current stack: the checked tiers of gc_enter, gc_leave, gc_keep and their like. None can
 * fail. */

#define SCOPE_DEPTH_MAX ((size_t)GENGC_DEPTH_MAX)

void scope_hold(stack_state *stacks, const node *held);
/* Has the scope around the current one hold the node. */
void scope_escape(stack_state *stacks, node *held);
void scope_clear(stack_state *stacks);

void scope_enter(stack_state *stacks);
void scope_leave(stack_state *stacks);

/* A gc_enter past SCOPE_DEPTH_MAX opens no scope, and so the gc_leave that matches it must end none. */
void scope_refuse(stack_state *stacks);
/* Takes back one refusal, and returns whether there was any. */
bool scope_leave_refused(stack_state *stacks);

static inline void scope_forget_refused(stack_state *stacks) {
    stacks->current->refused = 0;
}

#endif
