/* Lists every heap of the process, so that gc_write_metrics can report on them all. No collection takes its
 * lock. */
#ifndef GENGC_API_REGISTRY_H
#define GENGC_API_REGISTRY_H

#include "base/compiler.h"
#include "base/list.h"
#include "inspect/reports.h"

/* One heap's entry. */
typedef struct {
    list_link link;
    uint64_t serial; /* 1 for the first heap of the process */
    const published_state *published;
    const list *members;          /* the active ones of a shared heap, for a debugger */
    char name[HEAP_NAME_MAX + 1]; /* a copy that other threads may read, under the lock */
} listing_state;

/* Only a debugger reads this from outside. */
extern HIDDEN list heap_listings;

void registry_add(listing_state *listing, const published_state *published, const list *members);
void registry_remove(listing_state *listing);
/* NULL if there is no heap. */
listing_state *registry_first(void);
void registry_rename(listing_state *listing, const char *name);

/* Copies what every heap has published, oldest heap first, into memory from malloc. NULL without memory. */
heap_sample *registry_sample(size_t *count);

#endif
