#include "inspect/observe.h"

#include "inspect/names.h"
#include "schedule/scheduler.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>

/* Events. The handler of a shared heap is called outside every lock, for one event at a time, and in order.
 *
 * Each heap's events wait in a queue that lies outside the heap, since the thread that delivers one need not
 * have that current. A thread that finds another delivering leaves its events to that one. */

/* A thread waits if a handler is so many behind, which is about 2 MiB. */
enum { EVENTS_BEHIND_MAX = 16384 };

/* Counts events from the start of the process. */
typedef uint64_t event_number;

typedef struct {
    collection_handler handler;
    void *context;
    gc_collection what;
} collection_event;

typedef struct {
    list_link link;
    event_number number;
    collection_event event;
} queued_event;

/* It exists only while it has events or waiting threads. An event stays in it until its handler returns. */
typedef struct {
    list_link link;
    const void *source;
    list events;
    size_t length;
    size_t waiting_threads;
    bool is_delivering;
    pthread_t deliverer;
} event_queue;

typedef struct {
    const void *source;
    event_number own;  /* the thread delivers up to here before it lets a waiting one take over */
    size_t behind_max; /* and waits for those while the queue is longer than this */
} delivery_terms;

static pthread_mutex_t events_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_changed = PTHREAD_COND_INITIALIZER;
static list queues;
static event_number posted;
static size_t handlers_running;
static size_t forks_under_way;
static _Thread_local size_t handlers_on_this_thread TLS_MODEL;

static event_queue *queue_at(list_link *link) {
    return link ? CONTAINER_OF(link, event_queue, link) : NULL;
}

static queued_event *event_at(list_link *link) {
    return CONTAINER_OF(link, queued_event, link);
}

static event_queue *find_queue(const void *source) {
    list_link *link = queues.first;
    while (link && queue_at(link)->source != source) {
        link = link->next;
    }
    return queue_at(link);
}

static void drop_event(event_queue *queue, list_link *link) {
    list_remove(&queue->events, link);
    queue->length--;
    free(event_at(link));
}

static void free_if_unused(event_queue *queue) {
    if (queue && queue->length == 0 && queue->waiting_threads == 0) {
        list_remove(&queues, &queue->link);
        free(queue);
    }
}

static bool is_delivering_here(const event_queue *queue) {
    return queue->is_delivering && pthread_equal(queue->deliverer, pthread_self());
}

static void call_handler(const void *data) {
    const collection_event *const event = data;
    event->handler(&event->what, event->context);
}

static void end_delivery(event_queue *const *queue) {
    pthread_mutex_lock(&events_lock);
    drop_event(*queue, (*queue)->events.first);
    (*queue)->is_delivering = false;
    handlers_running--;
    handlers_on_this_thread--;
    pthread_cond_broadcast(&has_changed);
}

static void deliver_next(event_queue *queue) {
    const queued_event *const next = event_at(queue->events.first);
    queue->is_delivering = true;
    queue->deliverer = pthread_self();
    handlers_running++;
    handlers_on_this_thread++;
    pthread_mutex_unlock(&events_lock);
    event_queue *const delivering ON_EXIT(end_delivery) = queue;
    call_handler(&next->event);
}

static void leave_queue(event_queue *const *queue) {
    free_if_unused(*queue);
    pthread_mutex_unlock(&events_lock);
}

static void deliver_events(const void *data) {
    const delivery_terms *const terms = data;
    pthread_mutex_lock(&events_lock);
    event_queue *const queue ON_EXIT(leave_queue) = find_queue(terms->source);
    while (queue && queue->length > 0 && !is_delivering_here(queue)) {
        const bool is_own = event_at(queue->events.first)->number <= terms->own;
        const bool has_turn = !queue->is_delivering && (is_own || queue->waiting_threads == 0);
        if (has_turn && (forks_under_way == 0 || handlers_on_this_thread > 0)) {
            deliver_next(queue);
        } else if (has_turn || (is_own && queue->length > terms->behind_max)) {
            queue->waiting_threads++;
            pthread_cond_wait(&has_changed, &events_lock);
            queue->waiting_threads--;
        } else {
            break;
        }
    }
}

/* Returns its number, or 0 without memory. */
static event_number enqueue(const void *source, const collection_event *event) {
    queued_event *const added = malloc(sizeof *added);
    pthread_mutex_lock(&events_lock);
    event_queue *queue = find_queue(source);
    if (added && !queue && (queue = calloc(1, sizeof *queue))) {
        queue->source = source;
        list_push_back(&queues, &queue->link);
    }
    const event_number number = added && queue ? ++posted : 0;
    if (number) {
        *added = (queued_event){.number = number, .event = *event};
        list_push_back(&queue->events, &added->link);
        queue->length++;
    } else {
        free(added);
    }
    pthread_mutex_unlock(&events_lock);
    return number;
}

/* `source` tells the heaps apart, and is NULL for one that is not shared. The event of such a heap passes by
 * the queues, as does one that there is no memory to queue. */
static void post_event(const void *source, const collection_event *event) {
    KEEP_ERRNO;
    const event_number own = source ? enqueue(source, event) : 0;
    if (own) {
        const delivery_terms terms = {source, own, EVENTS_BEHIND_MAX};
        callback_queue(deliver_events, &terms, sizeof terms, ON_ANY_THREAD);
    } else {
        callback_queue(call_handler, event, sizeof *event, ON_ANY_THREAD);
    }
}

void observe_catch_up(const observation_state *observation) {
    if (observation->has_posted) {
        pthread_mutex_lock(&events_lock);
        const delivery_terms terms = {observation, posted, 0};
        pthread_mutex_unlock(&events_lock);
        callback_queue(deliver_events, &terms, sizeof terms, ON_ANY_THREAD);
    }
}

/* Two handlers that fork must not wait for each other. */
void events_hold_for_fork(void) {
    NO_CANCELLATION;
    pthread_mutex_lock(&events_lock);
    forks_under_way++;
    while (handlers_running > 0 && handlers_on_this_thread == 0) {
        pthread_cond_wait(&has_changed, &events_lock);
    }
    pthread_mutex_unlock(&events_lock);
}

void events_before_fork(void) {
    pthread_mutex_lock(&events_lock);
}

static void forget_other_threads(void) {
    for (event_queue *next = queue_at(queues.first); next;) {
        event_queue *const queue = next;
        next = queue_at(queue->link.next);
        queue->is_delivering = is_delivering_here(queue);
        queue->waiting_threads = 0;
        for (list_link *link = queue->is_delivering ? queue->events.first->next : queue->events.first;
             link;) {
            list_link *const dropped = link;
            link = link->next;
            drop_event(queue, dropped);
        }
        free_if_unused(queue);
    }
    handlers_running = handlers_on_this_thread;
    pthread_cond_init(&has_changed, NULL);
}

void events_after_fork(bool is_child) {
    if (is_child) {
        forget_other_threads();
    }
    forks_under_way = is_child ? 0 : forks_under_way - 1;
    pthread_cond_broadcast(&has_changed);
    pthread_mutex_unlock(&events_lock);
}

/* The log. */

/* A scope is watched once it has this many entries. It is reported when it has doubled since, and has grown
 * at GROWTHS collections. */
enum { WATCHED_ENTRIES = 10000, GROWTHS = 2 };

typedef struct {
    nanoseconds time;
    short_text heap_name;
    char text[256];
} log_entry;

/* The line is written in one call, so that those of several threads do not mix. */
static void print_entry(const void *data) {
    const log_entry *const entry = data;
    struct tm parts;
    char time[32];
    strftime(time, sizeof time, "%Y-%m-%dT%H:%M:%S",
             gmtime_r(&(time_t){(time_t)(entry->time / SECOND)}, &parts));
    fprintf(stderr, "%s.%03dZ gengc: %s%s%s\n", time, (int)(entry->time % SECOND / MILLISECOND),
            entry->heap_name.text, entry->heap_name.text[0] ? ": " : "", entry->text);
}

__attribute__((format(printf, 2, 3))) static void log_line(const gc_heap *heap, const char *format, ...) {
    log_entry entry = {.time = clock_since_1970(), .heap_name = text_shorten(heap->options.name, TEXT_PLAIN)};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(entry.text, sizeof entry.text, format, arguments);
    va_end(arguments);
    callback_queue(print_entry, &entry, sizeof entry, ON_ANY_THREAD);
}

static void log_collection(const gc_heap *heap, const collection_record *record) {
    char slices[48] = "";
    if (record->is_major) {
        snprintf(slices, sizeof slices, "%" PRIu64 " slices, longest ", record->slices);
    }
    log_line(heap, "%s %" PRIu64 " (%s): %zu KiB -> %zu KiB, %" PRIu64 " promoted, %spause %" PRIu64 " us",
             record->is_major ? "major" : "minor", record->number, cause_name(record->why),
             (record->bytes_before + KIB - 1) / KIB, (record->bytes_after + KIB - 1) / KIB, record->promoted,
             slices, record->pause_ns / MICROSECOND);
}

/* A scope of any size that matters has been packed into a frame. */
static const frame *largest_frame(const gc_stack *stack) {
    const frame *largest = stack->frames;
    for (const frame *packed = largest; packed; packed = packed->outer) {
        largest = packed->held.members > largest->held.members ? packed : largest;
    }
    return largest;
}

/* Warns, at most once for a heap, of a scope that never stops growing. */
static void log_growing_scope(scope_trend *seen, const gc_heap *heap) {
    const frame *const scope = seen->warned ? NULL : largest_frame(heap->mutator.stacks.current);
    if (!scope || scope->held.members < WATCHED_ENTRIES) {
        return;
    }
    const size_t entries = scope->held.members;
    if (seen->frame != (uintptr_t)scope || entries < seen->entries) {
        *seen = (scope_trend){.frame = (uintptr_t)scope, .first_entries = entries, .entries = entries};
    }
    seen->growths += entries > seen->entries;
    seen->entries = entries;
    seen->warned = seen->growths >= GROWTHS && entries >= 2 * seen->first_entries;
    if (seen->warned) {
        log_line(
            heap,
            "warning: the scope at depth %zu keeps growing, and holds at least %zu objects; put gc_enter and "
            "gc_leave around the loop's body, or call gc_scope_clear",
            scope->depth, entries);
    }
}

/* Warns, at most once for a heap, of finalizers that pile up because the program makes no call that runs
 * them. */
static void log_waiting_finalizers(finalizer_trend *seen, const gc_heap *heap) {
    const size_t waiting = heap->finalizers.waiting + heap->finalizers.destructors.waiting;
    if (seen->warned || waiting == 0) {
        return;
    }
    if (seen->first_waiting == 0 || seen->runs != heap->finalizers.runs) {
        *seen = (finalizer_trend){.runs = heap->finalizers.runs, .first_waiting = waiting};
    }
    seen->warned = waiting >= seen->first_waiting + WATCHED_ENTRIES;
    if (seen->warned) {
        log_line(heap, "warning: %zu finalizers are waiting, and none has run for a long time; %s", waiting,
                 option_of(heap, GC_OPT_AUTO_FINALIZERS)
                     ? "allocation does not run them: call gc_run_finalizers, gc_leave or gc_step"
                     : "call gc_run_finalizers");
    }
}

/* What the scheduler calls. */

static void before_collection(gc_heap *heap) {
    verify_all(heap, "verify", MISSED_NEW);
}

static bool warns(const gc_heap *heap) {
    return option_of(heap, GC_OPT_VERIFY) || option_of(heap, GC_OPT_LOG);
}

static gc_collection as_public(const collection_record *record) {
    return (gc_collection){.size = sizeof(gc_collection),
                           .is_major = record->is_major,
                           .cause = cause_name(record->why),
                           .bytes_before = record->bytes_before,
                           .bytes_after = record->bytes_after,
                           .promoted_objects = record->promoted,
                           .slices = record->slices,
                           .longest_pause_ns = record->pause_ns};
}

static void after_collection(void *context, const gc_heap *heap, const collection_record *record) {
    observation_state *const observation = context;
    if (option_of(heap, GC_OPT_LOG)) {
        log_collection(heap, record);
    }
    if (warns(heap)) {
        log_growing_scope(&observation->scope, heap);
        log_waiting_finalizers(&observation->finalizers, heap);
    }
    if (observation->handler) {
        observation->has_posted |= is_shared(heap);
        post_event(is_shared(heap) ? observation : NULL,
                   &(collection_event){observation->handler, observation->context, as_public(record)});
    }
}

void observe_as_options_ask(gc_heap *heap, observation_state *observation) {
    scheduler_observe(
        heap, (collection_observer){.before = option_of(heap, GC_OPT_VERIFY) ? before_collection : NULL,
                                    .after = warns(heap) || observation->handler ? after_collection : NULL,
                                    .context = observation});
}

void observe_with_handler(gc_heap *heap, observation_state *observation, collection_handler handler,
                          void *context) {
    observe_catch_up(observation);
    observation->handler = handler;
    observation->context = context;
    observe_as_options_ask(heap, observation);
}
