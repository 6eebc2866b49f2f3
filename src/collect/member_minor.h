/* The minor of one member of a shared heap. It publishes all that the member's new scope entries and changed
 * roots reach, and frees its other young nodes. All else that can hold a young node has published it
 * already. */
#ifndef GENGC_COLLECT_MEMBER_MINOR_H
#define GENGC_COLLECT_MEMBER_MINOR_H

#include "collect/heap.h"
#include "mutator/member.h"

/* The member is busy or stopped. It needs no lock, and leaves the dead nodes that do to the next function. */
void member_minor(member_state *member);
void member_reclaim_rest(gc_heap *heap, member_state *member);
/* Makes every young node old, dead or alive, so that its next minor frees none. It needs the lock. */
void member_keep_all(gc_heap *heap, const member_state *member);
bool member_has_young(const member_state *member);

#endif
