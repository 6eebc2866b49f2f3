/* Chooses legal arguments. Only reachable objects are picked, and NULL means that there is none. */
#ifndef GENGC_MODEL_PICK_H
#define GENGC_MODEL_PICK_H

#include "model.h"

object *pick_object(model *m);
object *pick_kind(model *m, object_kind kind);
/* A plain object, a weak set or the root. */
object *pick_parent(model *m);
/* As pick_parent, or NULL for the current scope. */
object *pick_holder(model *m);
size_t pick_size(model *m);
/* How many calls to make in bulk: at least one. */
size_t pick_crowd(model *m);

#endif
