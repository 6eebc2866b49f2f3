/* What a thread of a shared heap owes for the work that it makes, and on what terms it may go on without the
 * lock. All of this needs the lock, and acts for the caller. */
#ifndef GENGC_SCHEDULE_SHARE_H
#define GENGC_SCHEDULE_SHARE_H

#include "collect/heap.h"

/* Does what is due, within the open pause. With background=on that is nothing, unless the library's thread
 * has fallen behind. */
void share_work(gc_heap *heap);
/* Waits, outside any pause, while the thread could otherwise make garbage without bound. */
void share_hold_back(gc_heap *heap);
member_terms share_terms(const gc_heap *heap);

/* Any visit may add to the queue of the library's thread. So while that is full, each has to help. */
bool share_queue_is_full(const gc_heap *heap);

#endif
