/* verify=strict: compares the links of an object with the pointers in its payload. */
#ifndef GENGC_INSPECT_STRICT_H
#define GENGC_INSPECT_STRICT_H

#include "inspect/walk.h"

/* Reports each child for which the two differ in number, and returns how many. Pointers to unreachable
 * objects are left to missed_links.h. Unless it `repeats`, it passes over an object that has differed since
 * its last report. */
size_t strict_check(heap_walk *walk, note_state *notes, node *source, const char *call, bool repeats);

#endif
