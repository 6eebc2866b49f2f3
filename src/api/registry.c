#include "api/registry.h"

#include "api/membership.h"
#include "base/compiler.h"
#include "base/report.h"
#include "base/thread.h"
#include "inspect/observe.h"
#include "memory/system.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
list heap_listings;
static size_t listing_count;
static uint64_t heaps_made;

/* The holder of a heap's lock may need the others. */
static void before_fork(void) {
    events_hold_for_fork();
    memberships_before_fork();
    pthread_mutex_lock(&registry_lock);
    report_lock();
    events_before_fork();
}

static void after_fork(bool is_child) {
    events_after_fork(is_child);
    report_unlock();
    pthread_mutex_unlock(&registry_lock);
    memberships_after_fork(is_child);
}

static void after_fork_in_parent(void) {
    after_fork(false);
}

static void after_fork_in_child(void) {
    machine_stacks_note_fork();
    after_fork(true);
}

/* A child has only the thread that forked. A lock that another thread held would stay locked in it for
 * ever. */
__attribute__((constructor)) static void survive_fork(void) {
    source_start();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void registry_add(listing_state *listing, const published_state *published, const list *members) {
    listing->members = members;
    listing->published = published;
    pthread_mutex_lock(&registry_lock);
    listing->serial = ++heaps_made;
    list_push_back(&heap_listings, &listing->link);
    listing_count++;
    pthread_mutex_unlock(&registry_lock);
}

void registry_remove(listing_state *listing) {
    pthread_mutex_lock(&registry_lock);
    list_remove(&heap_listings, &listing->link);
    listing_count--;
    pthread_mutex_unlock(&registry_lock);
}

listing_state *registry_first(void) {
    pthread_mutex_lock(&registry_lock);
    list_link *const first = heap_listings.first;
    pthread_mutex_unlock(&registry_lock);
    return first ? CONTAINER_OF(first, listing_state, link) : NULL;
}

void registry_rename(listing_state *listing, const char *name) {
    pthread_mutex_lock(&registry_lock);
    (void)snprintf(listing->name, sizeof listing->name, "%s", name);
    pthread_mutex_unlock(&registry_lock);
}

/* With a copy, the caller can write to a slow stream without holding the lock. */
heap_sample *registry_sample(size_t *count) {
    pthread_mutex_lock(&registry_lock);
    *count = listing_count;
    heap_sample *const samples = calloc(listing_count + 1, sizeof *samples);
    heap_sample *next = samples;
    for (list_link *link = heap_listings.first; link && next; link = link->next, next++) {
        const listing_state *const listing = CONTAINER_OF(link, listing_state, link);
        next->serial = listing->serial;
        memcpy(next->name, listing->name, sizeof next->name);
        next->figures = published_read(listing->published);
    }
    pthread_mutex_unlock(&registry_lock);
    return samples;
}
