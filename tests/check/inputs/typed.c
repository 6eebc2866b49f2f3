#include "types.h"

GC_TYPE_WITH_TAIL(record, tail, next, declared.left, slots, vector, as_cell);
GC_TYPE(leaf);

void typed_stores(record *typed, record *other, leaf *small, cell *value) {
    typed->next = other;                                     /* listed */
    typed->declared.left = value;                            /* listed */
    typed->slots[1] = value;                                 /* listed */
    typed->tail[5] = value;                                  /* listed */
    typed->vector[0] = value;                                /* listed */
    typed->as_cell = value;                                  /* listed */
    typed->as_text = NULL;                                   /* listed */
    typed->previous->next = other;                           /* listed */
    typed->undeclared.left->next = value;                    /* listed */
    typed->declared = other->declared;                       /* listed */
    *typed = *other;                                         /* listed */
    typed->next = gc_malloc(sizeof *typed, typed, NULL);     /* listed */
    memcpy(typed->slots, other->slots, sizeof typed->slots); /* listed */

    typed->previous = other;
    typed->declared.right = value;
    typed->undeclared.left = value;
    typed->undeclared = other->declared;
    typed->spares[0] = value;
    memcpy(typed->spares, other->slots, sizeof typed->slots);
    small->borrowed = NULL;
    small[0] = small[1];
    gc_store(typed, next, gc_make_with_tail(record, 1));
    gc_make_in(typed, next, record);
}
