#include "inspect/events.h"

#include "base/compiler.h"
#include "base/deferred.h"

#include <pthread.h>
#include <stdlib.h>

/* A thread waits if the handlers are so many behind, which is about 2 MiB. */
enum { EVENTS_BEHIND_MAX = 16384 };

typedef struct {
    list_link link;
    collection_event event;
} queued_event;

/* Counts events from the start of the process. */
typedef uint64_t event_count;

typedef struct {
    event_count own;     /* the thread delivers up to here before it lets a waiting one take over */
    event_count awaited; /* and it does not return before these have been delivered */
} delivery_terms;

static pthread_mutex_t events_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_delivered = PTHREAD_COND_INITIALIZER;
static list event_queue;
static event_count posted;
static event_count delivered;
static size_t waiting_threads;
static bool is_delivering;
static _Thread_local bool is_deliverer TLS_MODEL;

static void call_handler(const void *data) {
    const collection_event *const event = data;
    event->handler(&event->what, event->context);
}

static void deliver_next(void) {
    queued_event *const next = CONTAINER_OF(event_queue.first, queued_event, link);
    list_remove(&event_queue, &next->link);
    is_delivering = is_deliverer = true;
    pthread_mutex_unlock(&events_lock);
    call_handler(&next->event);
    free(next);
    pthread_mutex_lock(&events_lock);
    is_delivering = is_deliverer = false;
    delivered++;
    pthread_cond_broadcast(&has_delivered);
}

static void deliver_events(const void *data) {
    const delivery_terms *const terms = data;
    pthread_mutex_lock(&events_lock);
    while (delivered < posted && !is_deliverer) {
        if (!is_delivering && (delivered < terms->own || waiting_threads == 0)) {
            deliver_next();
        } else if (delivered < terms->awaited) {
            waiting_threads++;
            pthread_cond_wait(&has_delivered, &events_lock);
            waiting_threads--;
        } else {
            break;
        }
    }
    pthread_mutex_unlock(&events_lock);
}

/* With NULL it adds none. Returns how many there have been. */
static event_count enqueue(queued_event *added) {
    pthread_mutex_lock(&events_lock);
    if (added) {
        list_push_back(&event_queue, &added->link);
    }
    const event_count count = posted += added != NULL;
    pthread_mutex_unlock(&events_lock);
    return count;
}

void event_post(const collection_event *event, bool is_shared) {
    KEEP_ERRNO;
    queued_event *const copy = is_shared ? malloc(sizeof *copy) : NULL;
    if (!copy) {
        call_outside_locks(call_handler, event, sizeof *event, ON_ANY_THREAD);
        return;
    }
    copy->event = *event;
    const event_count own = enqueue(copy);
    call_outside_locks(deliver_events, &(delivery_terms){own, excess(own, EVENTS_BEHIND_MAX)},
                       sizeof(delivery_terms), ON_ANY_THREAD);
}

void events_await(void) {
    const event_count all = enqueue(NULL);
    call_outside_locks(deliver_events, &(delivery_terms){all, all}, sizeof(delivery_terms), ON_ANY_THREAD);
}

void events_before_fork(void) {
    pthread_mutex_lock(&events_lock);
}

void events_after_fork(bool is_child) {
    if (is_child) {
        for (list_link *link = event_queue.first; link;) {
            queued_event *const next = CONTAINER_OF(link, queued_event, link);
            link = link->next;
            free(next);
        }
        event_queue = (list){0};
        is_delivering = is_deliverer;
        posted = delivered + is_deliverer;
        waiting_threads = 0;
        pthread_cond_init(&has_delivered, NULL);
    }
    pthread_mutex_unlock(&events_lock);
}
