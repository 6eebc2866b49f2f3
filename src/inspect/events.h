/* Calls the handlers of gc_on_collection for shared heaps: outside every lock, one at a time, and in order.
 *
 * Events wait in one queue for the whole process, since the thread that delivers one need not have its heap
 * current. A thread that finds another delivering leaves its events to that one. */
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

/* For a heap that is not shared, it is delivered at once. So it is without memory. */
void event_post(const collection_event *event, bool is_shared);
/* Once the thread holds no lock, it waits until all events so far have been delivered. */
void events_await(void);

/* These hold the queue's lock across a fork. The events that are left are the parent's to deliver. */
void events_before_fork(void);
void events_after_fork(bool is_child);

#endif
