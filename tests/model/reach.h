/* Reachability in the shadow graph, by whole traversals that share nothing with the collector's. */
#ifndef GENGC_MODEL_REACH_H
#define GENGC_MODEL_REACH_H

#include "model.h"

/* Brings the state of each object, weak entry and arming up to date. It must run between any change that
 * drops an object and the next call that can collect. */
void reach_update(model *m);

/* Returns the `visited` of all objects that are reachable, or that a finalizer or weak read may make so. */
moment reach_revivable(model *m);

/* Dooms the dead objects. With `spare_old`, not those that an object seen to be old reaches. */
void reach_doom(model *m, bool spare_old);

#endif
