/* A root is a handle that stands for one pointer outside the heap: a gengc::ptr, or a field of gc_assign.
 *
 * Most roots end before the next minor, so changing one counts nothing. It only notes the wanted node and
 * joins the list of changed roots, which is flushed like the link cache. A root that has ended is kept for
 * reuse, and so a program's locals keep changing the same few. */
#ifndef GENGC_MUTATOR_ROOT_H
#define GENGC_MUTATOR_ROOT_H

#include "graph/handle.h"

/* So many roots may wait for a flush, and so many unused ones outlast it. */
enum { CHANGED_ROOTS_MAX = 256 };

typedef struct {
    gc_handle *unused; /* each wants nothing */
    gc_handle *changed;
    size_t unused_count;
    size_t changed_count;
    handle_home home; /* of its roots; 0 until the first is made */
    uint16_t owner;   /* the number of a member of a shared heap, and otherwise 0 */
    handle_state *handles;
} root_state;

void roots_init(root_state *roots, handle_state *handles);

/* Counts what the changed roots want, in the place of what they held. */
void roots_flush(root_state *roots);
/* Makes sure that roots_are_ready. Without memory it returns false, and only root_take is impossible. */
bool roots_prepare(root_state *roots);

/* These three are for a member. The second makes room for changes, and makes `count` roots ready as far as
 * there is memory. */
void roots_set_owner(root_state *roots, uint16_t owner);
void roots_stock(root_state *roots, size_t count);
void roots_free_unused(root_state *roots, size_t kept);

/* Any other root can only be read, and released. */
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
    assert(handle_is_root(root) && root_is_own(roots, root));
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

/* The next change will fit. */
static inline void roots_make_room(root_state *roots) {
    if (!roots_can_change(roots)) {
        roots_flush(roots);
    }
}

#endif
