#include "api/registry.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static list heaps;
static uint64_t heaps_made;

const list *registry_lock(void) {
    pthread_mutex_lock(&lock);
    return &heaps;
}

void registry_unlock(void) {
    pthread_mutex_unlock(&lock);
}

static void before_fork(void) {
    registry_lock();
    report_lock();
}

static void after_fork(void) {
    report_unlock();
    registry_unlock();
}

/* A child must not inherit a lock that a thread which it does not have was holding. */
__attribute__((constructor)) static void survive_fork(void) {
    pthread_atfork(before_fork, after_fork, after_fork);
}

void registry_add(gc_heap *heap) {
    registry_lock();
    heap->serial = ++heaps_made;
    list_push_back(&heaps, &heap->in_registry);
    registry_unlock();
}

void registry_remove(gc_heap *heap) {
    registry_lock();
    list_remove(&heaps, &heap->in_registry);
    registry_unlock();
}

void registry_rename(gc_heap *heap, const char *name) {
    registry_lock();
    (void)snprintf(heap->published_name, sizeof heap->published_name, "%s", name);
    registry_unlock();
}
