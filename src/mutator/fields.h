/* The roots of gc_assign: those of fields that lie in no object, found by the field's address.
 *
 * A field on a thread's machine stack is a local. Locals are kept by their distance from the stack's top, so
 * that those of functions which have returned can be found, and ended, from the stack pointer. */
#ifndef GENGC_MUTATOR_FIELDS_H
#define GENGC_MUTATOR_FIELDS_H

#include "base/stacks.h"
#include "mutator/root.h"

enum { LOCALS_PER_PAGE = 256 };

/* The locals of one machine stack: a root or NULL for each of its words, in pages that are made on demand. */
typedef struct local_set {
    struct local_set *next;
    machine_stack *stack;
    size_t end; /* no word from this index on has a root */
    size_t page_count;
    gc_handle ***pages;
    /* Under AddressSanitizer, the thread's fake stack, and the roots of the locals on that, by address. */
    void *fake_stack;
    table fakes;
    table_key fake_cursor;
} local_set;

typedef struct {
    root_state *roots;
    space_state *space;
    local_set *locals;      /* one for each thread that has assigned a local, the latest user's first */
    uint64_t ended_threads; /* what machine_stacks_ended said when their locals were last ended */
    uintptr_t lowest_local; /* of the stacks that have ever been in that list */
    uintptr_t highest_local;
    table elsewhere;
    uintptr_t lowest_elsewhere; /* of the fields that have ever been in that table */
    uintptr_t highest_elsewhere;
} field_state;

void fields_init(field_state *fields, root_state *roots);
/* The heap is ending. */
void fields_close(field_state *fields);

/* Makes the field's root hold `now`, which may be NULL, and returns what it held. Without memory `now` is
 * pinned. */
node *field_set(field_state *fields, const void *field, node *now);
/* Ends up to `most` roots of the calling thread's locals that lie below `stack_pointer`, and of threads that
 * have ended. */
void fields_end_locals(field_state *fields, const void *stack_pointer, size_t most);

ALWAYS_INLINE size_t local_index(const local_set *locals, const void *address) {
    return (locals->stack->high - 1) / sizeof(void *) - (uintptr_t)address / sizeof(void *);
}

/* NULL if the word's page has not been made. */
ALWAYS_INLINE gc_handle **local_at(const local_set *locals, size_t index) {
    gc_handle **const page =
        index / LOCALS_PER_PAGE < locals->page_count ? locals->pages[index / LOCALS_PER_PAGE] : NULL;
    return page ? &page[index % LOCALS_PER_PAGE] : NULL;
}

ALWAYS_INLINE bool may_be_elsewhere(const field_state *fields, const void *field) {
    return (uintptr_t)field <= fields->highest_elsewhere && (uintptr_t)field >= fields->lowest_elsewhere;
}

/* The root that a local of the calling thread has already, if root_change is all that it takes to change it.
 * Otherwise NULL. */
ALWAYS_INLINE gc_handle *root_of_local(const field_state *fields, const void *field) {
    const local_set *const locals = fields->locals;
    if (!locals || locals->stack != own_machine_stack || !machine_stack_has(locals->stack, field) ||
        may_be_elsewhere(fields, field)) {
        return NULL;
    }
    gc_handle *const *const word = local_at(locals, local_index(locals, field));
    return word && roots_can_change(fields->roots) ? *word : NULL;
}

#endif
