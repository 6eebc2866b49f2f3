#include "weak/weak_set.h"

typedef struct {
    weak_entry entry;
    uint64_t links;
} set_entry;

bool weak_set_add(weak_state *weak, mutator_state *mutator, weak_container *set, node *member) {
    weak_entry *entry = entry_of_target(weak, set, member);
    if (!entry) {
        entry =
            entry_put(weak, mutator, set, node_key(&weak->graph->space, member), member, sizeof(set_entry));
        if (!entry) {
            return false;
        }
        CONTAINER_OF(entry, set_entry, entry)->links = 0;
    }
    CONTAINER_OF(entry, set_entry, entry)->links++;
    return true;
}

void weak_set_remove(weak_state *weak, const weak_container *set, const node *member) {
    weak_entry *const entry = entry_of_target(weak, set, member);
    if (entry && --CONTAINER_OF(entry, set_entry, entry)->links == 0) {
        entry_remove(weak, entry);
    }
}
