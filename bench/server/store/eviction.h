/* Under soft_limit the store is a cache: while there is no room, each request drops a few of the keys that
 * were stored longest ago, and have not been used since. Those that stay are moved out of memory that is
 * emptying.
 *
 * The handler of pressure only notes how much more has to go. So it takes no lock, and no request waits for
 * all of that. */
#ifndef KV_STORE_EVICTION_H
#define KV_STORE_EVICTION_H

#include "store/table.h"

/* Sets the current heap's handler of pressure. */
void eviction_start(void);
bool eviction_is_due(void);
/* Whether the handler has asked for more than has been dropped since. */
bool eviction_is_owed(void);
/* Drops keys of about `bytes` in all. The caller may change the table. */
void evict(table *keys, size_t bytes);
uint64_t evicted_keys(void);

#endif
