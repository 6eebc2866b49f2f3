/* The collections that a program asks for, and the change of options. */
#ifndef GENGC_COLLECT_EXPLICIT_H
#define GENGC_COLLECT_EXPLICIT_H

#include "collect/collector.h"

/* `gc` is all zeros. If this fails, graph_destroy is still due. */
bool collector_init(collector *gc, arena from);
void collector_configure(collector *gc, const settings *options);
/* Runs every finalizer that is left. */
void collector_close(collector *gc);

void collector_collect(collector *gc);
void collector_collect_minor(collector *gc);
void collector_request_major(collector *gc);
void collector_freeze(collector *gc);
size_t collector_trim(collector *gc);

#endif
