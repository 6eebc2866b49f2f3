/* What holds nodes for a mutator besides its scopes: roots, and the guards of a call.
 *
 * A root is a handle that stands for one pointer outside the heap: a gc_slot, or a field of gc_assign.
 *
 * Most roots end before the next minor, so changing one counts nothing. It only notes the wanted node and
 * joins the list of changed roots, which is flushed like the link cache. A root that has ended is kept for
 * reuse, and so a program's locals keep changing the same few. */
#ifndef GENGC_MUTATOR_ROOT_H
#define GENGC_MUTATOR_ROOT_H

#include "graph/handle.h"
#include "mutator/root_table.h"

/* So many roots may wait for a flush, and so many unused ones outlast it. */
enum { CHANGED_ROOTS_MAX = 256 };
/* Only the checked tier can get more roots, so it takes this many at once. */
enum { ROOTS_STOCKED = 64 };

typedef struct {
    gc_handle *unused; /* each wants nothing */
    gc_handle *changed;
    size_t unused_count;
    size_t changed_count;
    gc_handle *blanks; /* what a thread of a shared heap makes handles, and roots of the table, from */
    size_t blank_count;
    size_t blanks_used; /* for handles, since it last had the lock */
    handle_home home;   /* of its roots; 0 until the first is made */
    uint16_t owner;     /* the number of a thread of a shared heap, and otherwise 0 */
    /* Calls reach a flush with only the roots at hand. */
    graph_state *graph;
    handle_state *handles;
} root_state;

/* Counts what the changed roots want, in the place of what they held. */
void roots_flush(root_state *roots);

/* Makes room for changes, and makes `count` roots ready as far as there is memory. */
void roots_stock(root_state *roots, size_t count);
void roots_free_unused(root_state *roots, size_t kept);
/* Leaves a thread that many blanks, as far as there is memory. */
void roots_stock_blanks(root_state *roots, size_t count);
void roots_report_blanks_used(root_state *roots);

ALWAYS_INLINE gc_handle *roots_take_blank(root_state *roots) {
    gc_handle *const blank = roots->blanks;
    roots->blanks = blank->next_unused;
    roots->blank_count--;
    return blank;
}

/* The caller logs the hold. */
ALWAYS_INLINE gc_handle *roots_fill_blank(root_state *roots, node *held, const char *short_label) {
    gc_handle *const handle = roots_take_blank(roots);
    roots->blanks_used++;
    handle_fill(handle, held, short_label);
    return handle;
}

/* A root of another heap or thread can only be read, and released. */
ALWAYS_INLINE bool root_is_own(const root_state *roots, const gc_handle *root) {
    return root->home.bits == roots->home.bits;
}

ALWAYS_INLINE bool roots_can_change(const root_state *roots) {
    return roots->changed_count < CHANGED_ROOTS_MAX;
}

ALWAYS_INLINE bool roots_are_ready(const root_state *roots) {
    return roots->unused && roots_can_change(roots);
}

ALWAYS_INLINE void root_change(root_state *roots, gc_handle *root, node *wanted) {
    assert(root->kind == HANDLE_OF_FIELD || (handle_is_root(root) && root_is_own(roots, root)));
    root->wanted = wanted;
    if (UNLIKELY(!root->is_changed)) {
        assert(roots_can_change(roots));
        root->is_changed = true;
        root->next_changed = roots->changed;
        roots->changed = root;
        roots->changed_count++;
    }
}

ALWAYS_INLINE gc_handle *root_take(root_state *roots, handle_kind kind, node *wanted) {
    gc_handle *const root = roots->unused;
    roots->unused = root->next_unused;
    roots->unused_count--;
    root->kind = (uint8_t)kind;
    root_change(roots, root, wanted);
    return root;
}

ALWAYS_INLINE void root_end(root_state *roots, gc_handle *root) {
    root_change(roots, root, NULL);
    root->next_unused = roots->unused;
    roots->unused = root;
    roots->unused_count++;
}

/* Flushes if that is needed for the next change to fit. */
static inline void roots_make_room(root_state *roots) {
    if (!roots_can_change(roots)) {
        roots_flush(roots);
    }
}

/* The roots of gc_assign: those of fields that lie in no object, found by the field's address.
 *
 * A field on a thread's machine stack is a local. Locals are kept by their distance from the stack's top, so
 * that those of functions which have returned can be found, and ended, from the stack pointer.
 *
 * A shared heap lends each thread its set of locals, from its first gc_assign to one until it is parked. The
 * thread then changes them while it is busy, through its own root_state, and the lock's holder may only for
 * that thread's own call. */

enum { LOCALS_PER_PAGE = 256 };

/* The locals of one machine stack: a root or NULL for each of its words, in pages that are made on demand. */
typedef struct local_set {
    struct local_set *next;
    machine_stack *stack;
    root_state *borrower; /* the roots of the thread that it is lent to, or NULL */
    size_t end;           /* no word from this index on has a root */
    size_t page_count;
    gc_handle ***pages;
    /* Under AddressSanitizer, the thread's fake stack, and the roots of the locals on that, by address. */
    void *fake_stack;
    table fakes;
    table_key fake_cursor;
} local_set;

/* That of a thread has only `elsewhere`, and in `locals` the set that it has borrowed. */
typedef struct {
    local_set *locals;      /* one for each thread that has assigned a local, the latest user's first */
    uint64_t ended_threads; /* what machine_stacks_ended said when their locals were last ended */
    root_table_state *elsewhere;
} field_state;

static inline void fields_init_roots(field_state *fields, root_table_state *elsewhere) {
    fields->elsewhere = elsewhere;
}

/* The heap is ending. */
void fields_close(field_state *fields);

/* What a field outside the heap is to get. Changing its root and writing it are one step, so that it has what
 * its root holds even after threads have raced for it. */
typedef struct {
    void *field;
    node *now; /* NULL if the value stands for no object */
    const void *value;
    bool is_written; /* otherwise the caller writes it later */
} root_store;

/* Makes the field's root hold the node, and returns what it held. Without memory the node is pinned. */
node *field_set(field_state *fields, root_state *roots, root_store store);
/* True only of a field that is no local, and so has its root in the table. */
ALWAYS_INLINE bool field_is_elsewhere(const field_state *fields, const void *field) {
    return own_machine_stack && !machine_stack_has(own_machine_stack, field) && !asan_real_frame &&
           !field_may_be_local(fields->elsewhere, field);
}

/* field_set for such a field, by a busy thread. It fails where it would need memory or have to wait. The node
 * is old, and the caller logs the change. */
bool field_try_set(field_state *fields, root_state *roots, root_store store, node **prev);
/* Lends the calling thread's locals to it, if the field is one of them. */
void fields_lend_locals(field_state *fields, root_state *roots, const void *field, field_state *of_thread,
                        root_state *borrower);
/* The thread has no changed root. */
void fields_give_back(field_state *of_thread);
/* The roots of the thread that has borrowed the set with this field, or NULL. */
root_state *fields_borrower_of(const field_state *fields, const void *field);
/* fields_end_locals for a busy thread, as far as that takes no flush. */
void fields_end_borrowed(field_state *of_thread, const void *stack_pointer);
/* Ends up to `most` roots of the calling thread's locals that lie below `stack_pointer`, and of threads that
 * have ended. */
void fields_end_locals(field_state *fields, root_state *roots, const void *stack_pointer, size_t most);
/* Whether any local of that stack has a root, even one whose function has returned. */
bool fields_have_locals(const field_state *fields, const machine_stack *stack);

ALWAYS_INLINE size_t local_index(const local_set *locals, const void *address) {
    return (locals->stack->high - 1) / sizeof(void *) - (uintptr_t)address / sizeof(void *);
}

/* NULL if the word's page has not been made. */
ALWAYS_INLINE gc_handle **local_at(const local_set *locals, size_t index) {
    gc_handle **const page =
        index / LOCALS_PER_PAGE < locals->page_count ? locals->pages[index / LOCALS_PER_PAGE] : NULL;
    return page ? &page[index % LOCALS_PER_PAGE] : NULL;
}

/* Where the root of a local of the calling thread is kept, if it can get one or change it with no memory and
 * no flush. Otherwise NULL. */
ALWAYS_INLINE gc_handle **ready_local(field_state *fields, const root_state *roots, const void *field) {
    local_set *const locals = fields->locals;
    if (!locals || locals->stack != own_machine_stack || !machine_stack_has(locals->stack, field) ||
        (uintptr_t)field % sizeof(void *) != 0) {
        return NULL;
    }
    const size_t index = local_index(locals, field);
    gc_handle **const word = local_at(locals, index);
    if (LIKELY(word && *word)) {
        return (*word)->is_changed || roots_can_change(roots) ? word : NULL;
    }
    locals->end = max_size(locals->end, index + 1);
    return roots_are_ready(roots) ? word : NULL;
}

ALWAYS_INLINE gc_handle *root_of_field(root_state *roots, const void *field, node *wanted) {
    gc_handle *const taken = root_take(roots, HANDLE_OF_FIELD, wanted);
    taken->field = field;
    return taken;
}

/* Guards are counted holds that last for one call. They keep its arguments alive while it collects, and an
 * object alive while its finalizer runs. */

typedef enum { GUARD_ARGUMENT, GUARD_OTHER_ARGUMENT, GUARD_FINALIZING, GUARD_COUNT } guard_kind;

typedef struct {
    node *held[GUARD_COUNT];
    extent destroyed; /* the payload whose destructor is running, which needs no hold; otherwise empty */
} guard_state;

/* Holds `subject`, which may be NULL, in the place of what that guard held. */
void guard_set(guard_state *guards, graph_state *graph, guard_kind kind, node *subject);
/* For the end of marking: shades the guarded nodes that are still white. Returns 0 if there is none. */
work_units guards_shade(guard_state *guards, graph_state *graph);

ALWAYS_INLINE void guards_note_destroyed(guard_state *guards, extent payload) {
    guards->destroyed = payload;
}

/* Whether the address lies in the object whose destructor is running. */
ALWAYS_INLINE bool guards_destructor_runs_on(const guard_state *guards, const void *address) {
    return extent_has(guards->destroyed, address);
}

/* ---- Slots. A gc_slot is a pointer that keeps its own hold. Its second
 * word is 0, or the address of a root, or for a slot inside an object the node that it links. */

/* No address has these high bits, so `verify` can find the slots in a payload. */
#define SLOT_LINK_TAG ((uintptr_t)0x6763 << 48)

ALWAYS_INLINE bool slot_is_link(uintptr_t hold) {
    return hold >= SLOT_LINK_TAG;
}

ALWAYS_INLINE bool slot_is_root(uintptr_t hold) {
    return hold != 0 && !slot_is_link(hold);
}

ALWAYS_INLINE uintptr_t slot_link_to(const node *child) {
    return child ? (uintptr_t)child + SLOT_LINK_TAG : 0;
}

/* The hold is a link or 0. */
ALWAYS_INLINE node *slot_child(uintptr_t hold) {
    return (node *)(hold & (((uintptr_t)1 << 48) - GRANULE_SIZE));
}

/* Sets GC_SLOT_DEAD in each slot of a dead object, so that following one is reported. */
void slots_mark_dead(const address_map_state *map, extent payload);

#endif
