/* Finds declared fields that the program has written plainly, for `verify`.
 *
 * Each typed node then has a shadow, with the values that calls have stored. A field that differs is
 * reported, and its holds are changed as that store would have, so that no wrong count is left to free
 * anything. A node gets its shadow when it is made, or when `verify` is turned on. Without memory that waits
 * for the next check. */
#ifndef GENGC_INSPECT_SHADOW_H
#define GENGC_INSPECT_SHADOW_H

#include "collect/heap.h"

/* Takes the fields as they are for right. It is for a new node, and for one whose size has changed. */
void shadow_take(gc_heap *heap, node *typed);
/* Comes before a call reads or writes these words. Returns how many plain writes it has reported. */
size_t shadow_check(gc_heap *heap, const char *call, node *typed, word_range words);
/* Follows each store of a call's. */
void shadow_note_store(gc_heap *heap, const node *typed, size_t word, const void *value);

/* Checks every typed node. The graph has heard of all stores. */
size_t shadows_check_all(gc_heap *heap, const char *call);
/* For when `verify` is turned off, and stores are no longer noted. */
void shadows_drop_all(gc_heap *heap);

#endif
