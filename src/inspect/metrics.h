/* The statistics of heaps, in Prometheus's text format. */
#ifndef GENGC_INSPECT_METRICS_H
#define GENGC_INSPECT_METRICS_H

#include "collect/statistics.h"
#include "options/settings.h"

#include <stdio.h>

typedef struct {
    uint64_t serial;
    char name[HEAP_NAME_MAX + 1];
    heap_figures figures;
} heap_sample;

/* The caller checks the stream. */
void metrics_write(const heap_sample *samples, size_t count, FILE *out);

#endif
