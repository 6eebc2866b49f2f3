/* Gives back the memory of a dead node's payload. */
#ifndef GENGC_MUTATOR_RELEASE_H
#define GENGC_MUTATOR_RELEASE_H

#include "mutator/nursery.h"

bool release_unusual_payload(nursery_state *nursery, node *dead);

/* Also erases the node. Returns true if the caller is to give the cell back, and false if the quarantine has
 * taken it. */
ALWAYS_INLINE bool release_payload(nursery_state *nursery, node *dead) {
    if (node_has(dead, NODE_REMOTE) || nursery->graph->quarantine.is_on) {
        return release_unusual_payload(nursery, dead);
    }
    node_erase(dead);
    return true;
}

#endif
