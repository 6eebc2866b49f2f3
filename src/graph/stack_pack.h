/* stack_pack folds the entries of the current stack into one frame for each open scope, dropping duplicates.
 * A stack never has more than STACK_CAPACITY_MAX entries that are not packed, so this is always short, and
 * leaving a scope of millions only drops its frame. */
#ifndef GENGC_GRAPH_STACK_PACK_H
#define GENGC_GRAPH_STACK_PACK_H

#include "graph/graph.h"

/* What becomes of entries for which there is no memory. */
typedef enum { PACK_OR_LEAVE_IN_PLACE, PACK_OR_PIN } pack_fallback;

void stack_pack(graph *world, pack_fallback fallback);
/* Puts one node in the frame of the scope at `depth`. False without memory. */
bool stack_pack_one(graph *world, node *held, size_t depth);

/* Lowers the watermark to `from`, if it is higher. */
void stack_uncount_from(graph *world, gc_stack *stack, size_t from);

#endif
