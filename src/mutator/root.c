#include "mutator/root.h"

void roots_init(root_state *roots, handle_state *handles) {
    roots->handles = handles;
}

void roots_set_owner(root_state *roots, uint16_t owner) {
    roots->owner = owner;
}

void roots_free_unused(root_state *roots, size_t kept) {
    assert(!roots->changed);
    for (; roots->unused_count > kept; roots->unused_count--) {
        gc_handle *const surplus = roots->unused;
        roots->unused = surplus->next_unused;
        handle_free(roots->handles, surplus);
    }
}

void roots_flush(root_state *roots) {
    if (!roots->changed) {
        return;
    }
    meter_record(&roots->handles->graph->meter, WORK_UPKEEP, roots->changed_count * 2 * COST_COLD);
    while (roots->changed) {
        gc_handle *const root = roots->changed;
        roots->changed = root->next_changed;
        handle_settle(roots->handles, root);
    }
    roots->changed_count = 0;
    roots_free_unused(roots, CHANGED_ROOTS_MAX);
}

void roots_stock(root_state *roots, size_t count) {
    roots_make_room(roots);
    for (gc_handle *added;
         roots->unused_count < count && (added = handle_new_root(roots->handles, roots->owner));) {
        added->next_unused = roots->unused;
        roots->unused = added;
        roots->unused_count++;
        roots->home = added->home;
    }
}

bool roots_prepare(root_state *roots) {
    roots_stock(roots, 1);
    return roots->unused != NULL;
}
