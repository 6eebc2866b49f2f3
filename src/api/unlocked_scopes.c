#include "api/unlocked.h"
#include "mutator/member_link.h"
#include "mutator/stack.h"

ALWAYS_INLINE gc_stack *stack_of(const member_state *member) {
    return member->mutator.stacks.current;
}

/* Returns the new depth. */
ALWAYS_INLINE size_t enter(gc_stack *stack) {
    if (UNLIKELY(!stack_has_room(stack) || stack->depth >= SCOPE_DEPTH_MAX)) {
        return 0;
    }
    stack_push_marker(stack);
    return stack->depth;
}

static NEVER_INLINE size_t open_with_lock(void) {
    LOCK_IF_SHARED;
    return gc_scope_open();
}

NEVER_INLINE size_t unlocked_scope_open(void) {
    member_state *const member = current_member;
    const size_t depth = WHILE_BUSY(member, enter(stack_of(member)));
    return LIKELY(depth) ? depth - 1 : open_with_lock();
}

ALWAYS_INLINE bool member_can_leave(const member_state *member) {
    return member->mutator.budget.leave_margin != EVERY_LEAVE_IS_SLOW && stack_can_pop(stack_of(member), 0);
}

static bool leave_with_survivors(member_state *member, void *const *survivors, size_t count) {
    enum { SURVIVORS_MAX = 8 };
    gc_stack *const stack = stack_of(member);
    if (!member_can_leave(member) || count > min_size(SURVIVORS_MAX, stack->capacity - stack->base + 1) ||
        (count > 0 && !survivors)) {
        return false;
    }
    const node *found[SURVIVORS_MAX];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (survivors[i] && !(found[kept++] = member_find(member, survivors[i]))) {
            return false;
        }
    }
    stack_pop_marker(stack);
    for (size_t i = 0; i < kept; i++) {
        stack_push(stack, found[i]);
    }
    member_note_scope_end(member, stack);
    return true;
}

static NEVER_INLINE void leave_less_quickly(void *const *survivors, size_t count) {
    member_state *const member = current_member;
    if (!WHILE_BUSY(member, leave_with_survivors(member, survivors, count))) {
        LOCK_IF_SHARED;
        gc_leave_n(survivors, count);
    }
}

ALWAYS_INLINE bool leave(const member_state *member) {
    if (UNLIKELY(!stack_can_pop(stack_of(member), member->mutator.budget.leave_margin))) {
        return false;
    }
    stack_pop_marker(stack_of(member));
    return true;
}

NEVER_INLINE void unlocked_leave(void *const *survivors, size_t count) {
    member_state *const member = current_member;
    if (count > 0 || !FIRST_TRY(member, leave(member))) {
        leave_less_quickly(survivors, count);
    }
}

NEVER_INLINE void unlocked_scope_close(size_t depth) {
    member_state *const member = current_member;
    if (!WHILE_BUSY(member, stack_of(member)->depth == depth + 1 &&
                                (leave(member) || leave_with_survivors(member, NULL, 0)))) {
        LOCK_IF_SHARED;
        gc_scope_close(depth);
    }
}

static bool keep(member_state *member, const void *object, bool escapes) {
    gc_stack *const stack = stack_of(member);
    node *const found = member_find(member, object);
    if (!found || !stack_has_room(stack) || (escapes && !stack_can_pop(stack, 0))) {
        return false;
    }
    if (escapes) {
        scope_escape(&member->mutator.stacks, found);
    } else {
        stack_push(stack, found);
    }
    return true;
}

NEVER_INLINE void *unlocked_hold(void *object, bool escapes) {
    member_state *const member = current_member;
    if (!object || WHILE_BUSY(member, keep(member, object, escapes))) {
        return object;
    }
    LOCK_IF_SHARED;
    return escapes ? gc_escape(object) : gc_keep(object);
}

/* A scope with no marker, such as the outermost, may have nothing counted either. */
static bool clear_scope(member_state *member) {
    gc_stack *const stack = stack_of(member);
    if (member->mutator.budget.leave_margin == EVERY_LEAVE_IS_SLOW || stack->watermark > stack->base ||
        (stack->frames && stack->frames->depth >= stack->depth)) {
        return false;
    }
    stack_pop_entries(stack);
    member_note_scope_end(member, stack);
    return true;
}

NEVER_INLINE void unlocked_scope_clear(void) {
    member_state *const member = current_member;
    if (!WHILE_BUSY(member, clear_scope(member))) {
        LOCK_IF_SHARED;
        gc_scope_clear();
    }
}

size_t unlocked_depth(void) {
    member_state *const member = current_member;
    const size_t one_more = WHILE_BUSY(member, stack_of(member)->depth + 1);
    if (one_more) {
        return one_more - 1;
    }
    LOCK_IF_SHARED;
    return gc_depth();
}
