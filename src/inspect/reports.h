/* The reports that a program has written to a stream: about objects, from a walk, and the statistics of
 * heaps. The caller checks the stream. */
#ifndef GENGC_INSPECT_REPORTS_H
#define GENGC_INSPECT_REPORTS_H

#include "collect/statistics.h"
#include "inspect/walk.h"

typedef struct {
    uint64_t serial;
    char name[HEAP_NAME_MAX + 1];
    heap_figures figures;
} heap_sample;

/* Each changes the walk, so that it cannot serve another. The caller checks whether there was memory for the
 * names. */
void reports_write_why(heap_walk *walk, const node *subject, FILE *out);
void reports_write_grave(heap_walk *walk, const grave *gone, FILE *out);
void reports_write_census(heap_walk *walk, FILE *out);
void reports_write_dryrun(heap_walk *walk, FILE *out);
void reports_write_chrome_snapshot(heap_walk *walk, FILE *out);
void reports_write_dot_snapshot(heap_walk *walk, FILE *out);

/* Writes in Prometheus's text format. */
void reports_write_metrics(const heap_sample *samples, size_t count, FILE *out);

#endif
