#include "inspect/log.h"

#include "base/report.h"
#include "inspect/text.h"

#include <inttypes.h>
#include <stdarg.h>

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
    call_outside_locks(print_entry, &entry, sizeof entry, ON_ANY_THREAD);
}

void log_collection(const gc_heap *heap, const collection_record *record) {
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

void log_growing_scope(log_state *log, const gc_heap *heap) {
    scope_trend *const seen = &log->scope;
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

void log_waiting_finalizers(log_state *log, const gc_heap *heap) {
    finalizer_trend *const seen = &log->finalizers;
    const size_t waiting = heap->finalizers.waiting + heap->finalizers.destructors.waiting;
    if (seen->warned || waiting == 0) {
        return;
    }
    if (seen->first_waiting == 0 || seen->runs != heap->finalizers.runs) {
        *seen = (finalizer_trend){.runs = heap->finalizers.runs, .first_waiting = waiting};
    }
    seen->warned = waiting >= seen->first_waiting + WATCHED_ENTRIES;
    if (seen->warned) {
        log_line(
            heap, "warning: %zu finalizers are waiting, and none has run for a long time; %s", waiting,
            option_of(heap, GC_OPT_AUTO_FINALIZERS)
                ? "allocation and gc_scope_clear do not run them: call gc_run_finalizers, gc_leave or gc_step"
                : "call gc_run_finalizers");
    }
}
