/* gc_assign, and what gc_copy and the calls on slots share with it. */
#ifndef GENGC_API_ASSIGN_H
#define GENGC_API_ASSIGN_H

#include "collect/heap.h"
#include "mutator/place.h"

#include <string.h>

/* Whether a call may write to a field that lies there. If not, it has been reported. It applies the stores
 * that are waiting. */
bool field_is_usable(const mutator_state *mutator, const char *call, const void *field, place found);
/* Finds the node that a value stands for, which may be none. False after a report. */
bool value_is_usable(const mutator_state *mutator, const char *call, const void *value, node **found);

/* These change the holds for one field, and do not write to it. The current scope holds what is replaced. */
void assign_link(mutator_state *mutator, node *owner, node *prev, node *now);
void assign_root(mutator_state *mutator, const void *field, node *now);

/* A field may have any type of pointer, and any alignment. */
ALWAYS_INLINE void *field_read(const void *field) {
    void *value = NULL;
    memcpy((void *)&value, field, sizeof value);
    return value;
}

ALWAYS_INLINE void field_write(void *field, const void *value) {
    memcpy(field, (const void *)&value, sizeof value);
}

#endif
