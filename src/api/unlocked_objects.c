#include "api/birth.h"
#include "api/take.h"
#include "api/unlocked.h"
#include "mutator/member_take.h"
#include "schedule/visit.h"

ALWAYS_INLINE void *take_for_scope(member_state *member, size_t size) {
    gc_stack *const stack = member->mutator.stacks.current;
    node *const fresh = LIKELY(stack_has_room(stack)) ? member_take_for(member, size, NULL) : NULL;
    if (UNLIKELY(!fresh)) {
        return NULL;
    }
    stack_push(stack, fresh);
    return fresh + 1;
}

ALWAYS_INLINE void *take_for_young_parent(member_state *member, size_t size, const void *parent) {
    ASSUME(node_before(parent) != NULL);
    node *const fresh =
        LIKELY(member_has_new(member, parent)) ? member_take_for(member, size, node_before(parent)) : NULL;
    return LIKELY(fresh) ? fresh + 1 : NULL;
}

/* A node that is taken and cannot be linked is left. Nothing holds it, so the next minor frees it. */
static void *take_for_any(member_state *member, size_t size, const void *parent, label made) {
    gc_stack *const stack = member->mutator.stacks.current;
    node *const owner = parent ? member_find_parent(member, parent) : NULL;
    void *payload = NULL;
    node *const fresh = (parent ? owner != NULL : stack_has_room(stack))
                            ? member_take_any(member, size, made, &payload)
                            : NULL;
    if (fresh && !parent) {
        stack_push(stack, fresh);
    }
    return fresh && (!parent || member_link(member, owner, NULL, fresh)) ? payload : NULL;
}

NEVER_INLINE void *unlocked_try_malloc(size_t size, void *parent, label made) {
    member_state *const member = current_member;
    void *object = NULL;
    do {
        object = WHILE_BUSY(member, take_for_any(member, size, parent, made));
    } while (!object && visit_is_avoidable(member));
    return object;
}

static NEVER_INLINE void *malloc_less_quickly(size_t size, void *parent, const void *site) {
    void *const object = unlocked_try_malloc(size, parent, (label){.site = site});
    return object ? object
                  : birth_object(&(birth){
                        .call = "gc_malloc", .size = size, .parent = parent, .labelled = {.site = site}});
}

NEVER_INLINE void *unlocked_malloc(size_t size, void *parent, const void *site) {
    member_state *const member = current_member;
    void *const object = FIRST_TRY(member, parent ? take_for_young_parent(member, size, parent)
                                                  : take_for_scope(member, size));
    return LIKELY(object) ? object : malloc_less_quickly(size, parent, site);
}

static NEVER_INLINE void *new_less_quickly(size_t size, const char *name, const void *site) {
    void *const object = unlocked_try_malloc(size, NULL, (label){name, site});
    return object ? memset(object, 0, size)
                  : birth_object(
                        &(birth){.call = "gc_new", .size = size, .zeroed = true, .labelled = {name, site}});
}

NEVER_INLINE void *unlocked_new(size_t size, const char *name, const void *site) {
    member_state *const member = current_member;
    void *const object = FIRST_TRY(member, take_for_scope(member, size));
    return LIKELY(object) ? zeroed(object, size) : new_less_quickly(size, name, site);
}

void *unlocked_try_realloc(void *object, size_t size) {
    member_state *const member = current_member;
    void *resized = NULL;
    do {
        resized = WHILE_BUSY(member, member_resize(member, object, size));
    } while (!resized && visit_is_avoidable(member));
    return resized;
}

static size_t size_of(const member_state *member, const void *object) {
    const node *const found = poison_is_watched() ? NULL : member_find(member, object);
    return found ? payload_size(&member->payloads, found) : 0;
}

size_t unlocked_try_size(const void *object) {
    member_state *const member = current_member;
    return WHILE_BUSY(member, size_of(member, object));
}
