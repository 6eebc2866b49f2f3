#include "mutator/member_link.h"

static node *if_usable(const member_state *member, node *found) {
    return found && member_may_use(member, node_state_acquire(found)) ? found : NULL;
}

/* What these read stays as it is while the object is reachable. Under a sanitizer they would read notes. */

node *member_find_slowly(const member_state *member, const void *object) {
    return poison_is_watched() ? NULL : if_usable(member, node_find(&member->payloads, object));
}

node *member_find_around(const member_state *member, const void *inside) {
    return poison_is_watched() ? NULL : if_usable(member, node_containing(&member->payloads, inside));
}

bool member_link_in_spill(member_state *member, node *parent, node *prev, node *now) {
    link_state *const links = &member->links;
    /* Each link makes the next minor longer, and a program may add many without allocating. */
    if (links_set(links->space, parent) || member->mutator.budget.bytes <= 0) {
        return false;
    }
    if (prev) {
        return now ? links_replace_in_array(links->space, parent, prev, now)
                   : links_remove(links, parent, prev);
    }
    member_charge(member, COST_COLD * BYTES_PER_YOUNG_WORK, 0);
    return links_append(links, parent, now) || links_add(links, parent, now);
}
