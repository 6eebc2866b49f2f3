/* The model's only way inside the collector. It is a file apart because their names collide. */
#ifndef GENGC_MODEL_SUSPICION_H
#define GENGC_MODEL_SUSPICION_H

#include <stdbool.h>

/* Whether the current heap has no young object, no deferred work and no cycle suspect. */
bool collector_rules_out_garbage(void);

/* Has gc_store append without a look at its owner, which otherwise takes hundreds of stores to old objects.
 */
void collector_offer_blind_stores(void);

#endif
