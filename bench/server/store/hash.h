/* SipHash-1-3. Clients choose the keys, so they must not be able to predict the hashes. */
#ifndef KV_STORE_HASH_H
#define KV_STORE_HASH_H

#include "protocol/slice.h"

/* Draws the secret key. Call it before the first hash_of; until then the key is zero. */
bool hash_seed(void);
uint64_t hash_of(slice text);

#endif
