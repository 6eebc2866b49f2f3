#include "inspect/metrics.h"

#include "inspect/names.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const char *name;
    size_t offset;
    const char *help;
} metric;

#define FIELD(name) offsetof(heap_figures, totals.name)
#define SETTING(name) offsetof(heap_figures, name)

/* By Prometheus's convention the end of a name gives the type and the unit. */
static const metric metrics[] = {
    {"objects", FIELD(objects), "Objects allocated and not yet reclaimed."},
    {"object_bytes", FIELD(bytes), "Usable bytes of those objects."},
    {"young_objects", FIELD(young_objects), "Objects in the young generation."},
    {"old_objects", FIELD(old_objects), "Objects in the old generation."},
    {"committed_bytes", FIELD(committed_bytes), "All memory that the heap holds, bookkeeping included."},
    {"external_bytes", FIELD(external_bytes), "Memory that objects own outside the heap."},
    {"minors_total", FIELD(minors), "Completed minor collections."},
    {"majors_total", FIELD(majors), "Completed major collections."},
    {"major_active", FIELD(major_active), "1 while a major collection is under way."},
    {"minor_work_total", FIELD(minor_work), "Units of work done by minors."},
    {"major_work_total", FIELD(major_work), "Units of work done by majors."},
    {"promoted_objects_total", FIELD(promoted_objects), "Objects that turned old."},
    {"early_freed_objects_total", FIELD(early_freed_objects), "Old objects freed without a major."},
    {"early_free_work_total", FIELD(early_free_work), "Units of work done by early freeing and releasing."},
    {"upkeep_work_total", FIELD(upkeep_work), "Units of all other work: links, scopes and returning memory."},
    {"pending_finalizers", FIELD(pending_finalizers), "Finalizers waiting to run."},
    {"scope_entries", FIELD(scope_entries), "Entries held by scopes."},
    {"threads", FIELD(threads), "Threads that have used the shared heap and have not ended."},
    {"epochs_total", FIELD(epochs), "Epochs of the shared heap that have ended."},
    {"locks_total", FIELD(locks), "Times that the lock of the shared heap was taken."},
    {"allocated_bytes_total", FIELD(allocated_bytes), "Bytes allocated, with headers and external bytes."},
    {"handles", FIELD(handles), "Handles from gc_hold."},
    {"backlog", FIELD(backlog), "Old objects and ended holds that cleanup has yet to go over."},
    {"pressure_calls_total", FIELD(pressure_calls), "Calls of the handler of gc_on_pressure."},
    {"pressure_excess_bytes", FIELD(pressure_excess), "The excess that its last call was told of."},
    {"stranded_bytes", FIELD(stranded_bytes), "Free memory among survivors, which serves only their sizes."},
    {"major_freed_objects_total", FIELD(major_freed_objects), "Old objects freed by majors."},
    {"lock_wait_seconds_total", FIELD(lock_wait_ns),
     "Time that threads have waited for the shared heap's lock."},
    {"soft_limit_bytes", SETTING(soft_limit), "The option soft_limit, or 0."},
    {"hard_limit_bytes", SETTING(hard_limit), "The option hard_limit, or 0."},
    {"minor_threshold_bytes", SETTING(minor_threshold), "The allocation that makes a minor due."},
    {"major_threshold_bytes", SETTING(major_threshold), "The growth that makes a major due."},
    {"pause_max_seconds", FIELD(pause_max_ns), "The longest pause."},
};

static void write_header(FILE *out, const char *name, const char *type, const char *help) {
    fprintf(out, "# HELP gengc_%s %s\n# TYPE gengc_%s %s\n", name, help, name, type);
}

/* The caller closes the braces. Two heaps may have the same name, so the serial number is a label too. */
static void open_series(FILE *out, const char *name, const heap_sample *sample) {
    fprintf(out, "gengc_%s{heap=\"", name);
    text_write(out, sample->name, TEXT_PROMETHEUS);
    fprintf(out, "\",id=\"%" PRIu64 "\"", sample->serial);
}

/* In integers, since the locale decides the decimal point of %f. */
static void write_seconds(FILE *out, nanoseconds length) {
    fprintf(out, "%" PRIu64, length / SECOND);
    nanoseconds fraction = length % SECOND;
    int digits = 9;
    for (; fraction && fraction % 10 == 0; fraction /= 10) {
        digits--;
    }
    if (fraction) {
        fprintf(out, ".%0*" PRIu64, digits, fraction);
    }
}

static void write_value(FILE *out, const char *name, const heap_sample *sample, uint64_t value) {
    open_series(out, name, sample);
    fputs("} ", out);
    if (strstr(name, "_seconds") && !strstr(name, "_count")) {
        write_seconds(out, value);
    } else {
        fprintf(out, "%" PRIu64, value);
    }
    fputc('\n', out);
}

/* The count is summed from the buckets, so that the two agree even if the heap's thread updated them while
 * they were being read. */
static void write_pauses(FILE *out, const heap_sample *sample) {
    uint64_t pauses = 0;
    for (size_t bucket = 0; bucket <= PAUSE_BUCKETS; bucket++) {
        pauses += sample->figures.pause_buckets[bucket];
        open_series(out, "pause_seconds_bucket", sample);
        fputs(",le=\"", out);
        if (bucket < PAUSE_BUCKETS) {
            write_seconds(out, pause_bounds[bucket]);
        } else {
            fputs("+Inf", out);
        }
        fprintf(out, "\"} %" PRIu64 "\n", pauses);
    }
    write_value(out, "pause_seconds_sum", sample, sample->figures.totals.pause_total_ns);
    write_value(out, "pause_seconds_count", sample, pauses);
}

/* Errors belong to the process, since some come with no heap. */
static void write_errors(FILE *out) {
    static const char *const kinds[ERROR_KINDS] = {
        [GC_ERR_NO_MEMORY] = "no_memory", [GC_ERR_NO_HEAP] = "no_heap", [GC_ERR_POINTER] = "pointer",
        [GC_ERR_LINK] = "link",           [GC_ERR_SCOPE] = "scope",     [GC_ERR_OPTION] = "option",
        [GC_ERR_STATE] = "state",         [GC_ERR_IO] = "io",           [GC_ERR_VERIFY] = "verify"};
    write_header(out, "errors_total", "counter", "Errors that the process has reported, by gc_error.");
    for (int error = GC_OK + 1; error < ERROR_KINDS; error++) {
        fprintf(out, "gengc_errors_total{kind=\"%s\"} %" PRIu64 "\n", kinds[error],
                reports_made((gc_error)error));
    }
}

void metrics_write(const heap_sample *samples, size_t count, FILE *out) {
    for (const metric *next = metrics; next < metrics + sizeof metrics / sizeof *metrics; next++) {
        write_header(out, next->name, strstr(next->name, "_total") ? "counter" : "gauge", next->help);
        for (size_t i = 0; i < count; i++) {
            uint64_t value = 0;
            memcpy(&value, (const char *)&samples[i].figures + next->offset, sizeof value);
            write_value(out, next->name, &samples[i], value);
        }
    }
    write_header(out, "pause_seconds", "histogram", "Stretches of collector work inside a call.");
    for (size_t i = 0; i < count; i++) {
        write_pauses(out, &samples[i]);
    }
    write_errors(out);
}
