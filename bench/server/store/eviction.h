/* Under soft_limit the store is a cache: when the collector reports pressure, it drops the keys that were
 * stored longest ago.
 *
 * The handler only notes how much has to go. So it takes no lock, and no request waits for all of that. */
#ifndef KV_STORE_EVICTION_H
#define KV_STORE_EVICTION_H

#include "store/table.h"

/* Sets the current heap's handler of pressure. */
void eviction_start(void);
bool eviction_is_due(void);
/* Drops keys of about `bytes` in all, or what is due if that is less. The caller may change the table. */
void evict(table *keys, size_t bytes);
uint64_t evicted_keys(void);

#endif
