/* The reports about objects that a program has written to a stream, from a walk. The caller checks the
 * stream. */
#ifndef GENGC_INSPECT_REPORTS_H
#define GENGC_INSPECT_REPORTS_H

#include "inspect/walk.h"

/* Each changes the walk, so that it cannot serve another. The caller checks whether there was memory for the
 * names. */
void reports_write_why(heap_walk *walk, const node *subject, FILE *out);
void reports_write_grave(heap_walk *walk, const grave *gone, FILE *out);
void reports_write_census(heap_walk *walk, FILE *out);
void reports_write_dryrun(heap_walk *walk, FILE *out);
void reports_write_chrome_snapshot(heap_walk *walk, FILE *out);
void reports_write_dot_snapshot(heap_walk *walk, FILE *out);

#endif
