#include "mutator/root.h"

void roots_init(root_state *roots, handle_state *handles) {
    roots->handles = handles;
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
    for (; roots->unused_count > CHANGED_ROOTS_MAX; roots->unused_count--) {
        gc_handle *const surplus = roots->unused;
        roots->unused = surplus->next_unused;
        handle_free(roots->handles, surplus);
    }
}

bool roots_prepare(root_state *roots) {
    roots_make_room(roots);
    if (!roots->unused && (roots->unused = handle_new_root(roots->handles))) {
        roots->unused_count++;
        roots->box = roots->unused->box;
    }
    return roots->unused != NULL;
}
