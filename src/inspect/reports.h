/* The reports that are written from a walk. Each changes the walk, so that it cannot serve another. The
 * caller checks the stream, and whether there was memory for the names. */
#ifndef GENGC_INSPECT_REPORTS_H
#define GENGC_INSPECT_REPORTS_H

#include "inspect/walk.h"
#include "options/settings.h"
#include "schedule/published.h"

void write_why(heap_walk *walk, const node *subject, FILE *out);
void write_grave(heap_walk *walk, const grave *gone, FILE *out);
void write_census(heap_walk *walk, FILE *out);
void write_dryrun(heap_walk *walk, FILE *out);
void write_chrome_snapshot(heap_walk *walk, FILE *out);
void write_dot_snapshot(heap_walk *walk, FILE *out);

/* Writes the statistics of heaps in Prometheus's text format. */

typedef struct {
    uint64_t serial;
    char name[HEAP_NAME_MAX + 1];
    heap_figures figures;
} heap_sample;

void write_metrics(const heap_sample *samples, size_t count, FILE *out);

#endif
