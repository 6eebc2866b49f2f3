/* Calls the handlers of gc_on_collection for shared heaps: outside every lock, one at a time, and in order.
 *
 * Each heap's events wait in a queue that lies outside the heap, since the thread that delivers one need not
 * have that current. A thread that finds another delivering leaves its events to that one. */
#ifndef GENGC_INSPECT_EVENTS_H
#define GENGC_INSPECT_EVENTS_H

#include <gengc/gc.h>

#include <stdbool.h>

typedef void (*collection_handler)(const gc_collection *what, void *context);

typedef struct {
    collection_handler handler;
    void *context;
    gc_collection what;
} collection_event;

/* `source` tells the heaps apart. It is NULL for one that is not shared, whose event is delivered at once. So
 * it is without memory. */
void event_post(const void *source, const collection_event *event);
/* Once the thread holds no lock, it waits until the heap's events so far have been delivered. */
void events_await(const void *source);

/* Comes before any lock is taken for a fork. No handler runs from then until events_after_fork, or the child
 * would find the locks of that handler held for ever. */
void events_hold_for_fork(void);
/* These hold the queue's lock across a fork. The events that are left are the parent's to deliver. */
void events_before_fork(void);
void events_after_fork(bool is_child);

#endif
