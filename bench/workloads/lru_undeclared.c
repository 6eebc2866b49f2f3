/* lru, written so that moving an entry to the front tells no collector. */
#define LIST_HOLDS 0
#include "lru.c" /* NOLINT(bugprone-suspicious-include) */
