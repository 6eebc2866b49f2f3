/* The lines that log=on and verify=on print to stderr. Neither call changes errno. */
#ifndef GENGC_INSPECT_LOG_H
#define GENGC_INSPECT_LOG_H

#include "collect/collector.h"

void log_collection(const collector *gc, const collection_record *record);
/* After each collection. It warns once for a heap. */
void log_growing_scope(collector *gc);
/* The same for finalizers that pile up because the program makes no call that runs them. */
void log_waiting_finalizers(collector *gc);

#endif
