/* A collector's start, its changes of options, and its end. */
#ifndef GENGC_API_SETUP_H
#define GENGC_API_SETUP_H

#include "collect/collector.h"

/* `gc` is all zeros. If this fails, collector_destroy is still due. */
bool collector_init(collector *gc, arena from);
void collector_configure(collector *gc, const settings *options);
/* Runs every finalizer that is left. */
void collector_close(collector *gc);
void collector_destroy(collector *gc);

#endif
