/* Each plain object is filled to its last usable byte with a pattern of its own. Every byte has its top bit
 * set, so that verify=on never takes a part of it for a pointer. */
#ifndef GENGC_MODEL_PAYLOAD_H
#define GENGC_MODEL_PAYLOAD_H

#include "model.h"

void payload_fill(const object *owner);
/* Whether the first bytes at an address carry the owner's pattern. */
bool payload_matches(const object *owner, const void *address, size_t length);
bool payload_is_zero(const void *address, size_t length);

#endif
