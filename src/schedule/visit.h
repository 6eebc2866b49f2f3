/* A visit is the time for which a call has the lock of a shared heap. It begins with what the thread owes:
 * its checkpoint or hand-over, and its share of the collector's work. The call then runs as in a heap that is
 * not shared, and the visit ends with new terms for the thread. Neither end changes errno. */
#ifndef GENGC_SCHEDULE_VISIT_H
#define GENGC_SCHEDULE_VISIT_H

#include "collect/heap.h"

/* `member` is the calling thread's, or NULL if it has none. */
void visit_begin(gc_heap *heap, member_state *member);
/* Delivers the reports that were made under the lock. */
void visit_end(gc_heap *heap);

/* For a member whose budget is spent, and that is not busy. It runs the minor if that is due, and returns
 * true if that has renewed the budget with no need for a visit. Otherwise one has to follow. */
bool visit_is_avoidable(member_state *member);

#endif
