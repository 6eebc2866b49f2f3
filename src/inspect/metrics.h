/* Prometheus's text format. */
#ifndef GENGC_INSPECT_METRICS_H
#define GENGC_INSPECT_METRICS_H

#include "collect/collector.h"

typedef struct {
    uint64_t serial;
    char name[HEAP_NAME_MAX + 1];
    gc_statistics figures;
    uint64_t pause_buckets[PAUSE_BUCKETS + 1];
} heap_sample;

void write_metrics(const heap_sample *samples, size_t count, FILE *out);

#endif
