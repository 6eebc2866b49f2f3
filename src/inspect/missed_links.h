/* Finds pointers from live payloads to objects that a collection would free. Nothing else reads payloads. */
#ifndef GENGC_INSPECT_MISSED_LINKS_H
#define GENGC_INSPECT_MISSED_LINKS_H

#include "collect/collector.h"

/* An old target can outlast many minors, and would be reported at each. */
typedef enum { MISSED_ALL, MISSED_NEW } missed_filter;

/* Reports each under the name `call`, and returns how many it reported. */
size_t missed_links_report(collector *gc, const char *call, missed_filter filter);

#endif
