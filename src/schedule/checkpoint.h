/* A checkpoint is a member's minor, the counting of its new scope entries and changed roots, and a hand-over.
 * After it the graph knows of all that the member holds. All of this needs the lock. */
#ifndef GENGC_SCHEDULE_CHECKPOINT_H
#define GENGC_SCHEDULE_CHECKPOINT_H

#include "collect/heap.h"
#include "schedule/cause.h"

/* These act on the caller. The first also moves it to the open epoch. */
void checkpoint_take(gc_heap *heap, cause why);
/* Hands its log over, and enters what it has allocated and collected in the ledger and the statistics. With
 * no caller, as in a heap that is not shared, it does nothing. */
void checkpoint_hand_over_only(gc_heap *heap);

typedef enum {
    THEN_GO_ON,
    THEN_PARK,
    KEEPING_ALL /* it frees no young node, since inspection may be about to ask for one */
} checkpoint_kind;

/* The member is active, and is either stopped or the caller. */
void checkpoint_take_for(gc_heap *heap, member_state *member, checkpoint_kind kind);
/* Stops another active member first, and waits for the end of its call. */
void checkpoint_force(gc_heap *heap, member_state *member);

#endif
