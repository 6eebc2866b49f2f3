/* Each plain object is filled to its last usable byte with a pattern of its own. Every byte has its top bit
 * set, so that verify=on never takes a part of it for a pointer. */
#ifndef GENGC_MODEL_PATTERN_H
#define GENGC_MODEL_PATTERN_H

#include "model.h"

void pattern_fill(const object *owner);
/* Whether the first bytes at an address carry the owner's pattern. */
bool pattern_matches(const object *owner, const void *address, size_t length);
bool pattern_is_zero(const void *address, size_t length);

#endif
