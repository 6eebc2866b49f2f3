/* The calls that tell a program about its heap: statistics, the verifier, and reports that are written to a
 * stream. */
#include "calls/host.h"
#include "inspect/profile.h"
#include "inspect/reports.h"

#include <stdlib.h>

void gc_stats_sized(gc_statistics *out, size_t size) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_stats");
    memset(out, 0, size);
    if (heap) {
        const gc_statistics figures = scheduler_statistics(heap);
        memcpy(out, &figures, min_size(size, sizeof figures));
    }
}

size_t gc_verify(void) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_verify");
    return heap ? verify_all(heap, "gc_verify", MISSED_ALL) : 0;
}

/* ---- Reports. */

typedef struct {
    const char *call;
    FILE *out;
    int saved_errno;
} output;

static gc_error refuse(gc_error error) {
    report_failure(error);
    return error;
}

static gc_error output_open(output *to, const char *call, FILE *out) {
    *to = (output){call, out, errno};
    if (!out) {
        return refuse(report(current_reporter(), GC_ERR_POINTER, call, "the stream is NULL"));
    }
    errno = 0;
    return GC_OK;
}

/* `outcome` is that of making the report. Want of memory is the one failure that has not been reported yet.
 */
static gc_error output_close(const output *to, gc_error outcome) {
    if (outcome == GC_ERR_NO_MEMORY) {
        return refuse(report(current_reporter(), GC_ERR_NO_MEMORY, to->call, "no memory for the report"));
    }
    if (outcome != GC_OK) {
        return refuse(outcome);
    }
    if (fflush(to->out) != 0 || ferror(to->out)) {
        errno = errno ? errno : EIO;
        return report(current_reporter(), GC_ERR_IO, to->call, "cannot write to the stream: %s",
                      strerror(errno));
    }
    errno = to->saved_errno;
    return GC_OK;
}

typedef struct {
    const char *call;
    void (*write)(heap_walk *, FILE *); /* with NULL it is why `object` is alive, or that it is gone */
    text_style style;
    const void *object;
} walk_report;

static gc_error write_from_walk(const walk_report *asked, FILE *out) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_argument(asked->call);
    if (!heap) {
        return GC_ERR_NO_HEAP;
    }
    if (!asked->write && !grave_at(&heap->graph.graves, asked->object) &&
        !object_argument(heap, asked->call, "object", asked->object)) {
        return GC_ERR_POINTER;
    }
    heap_walk walk;
    const bool walked = walk_open(&walk, heap);
    const node *const subject = asked->write ? NULL : node_find(&heap->graph.payloads, asked->object);
    if (walked && asked->write) {
        asked->write(&walk, out);
    } else if (walked && subject) {
        reports_write_why(&walk, subject, out);
    } else if (walked) {
        reports_write_grave(&walk, grave_at(&heap->graph.graves, asked->object), out);
    }
    const bool had_memory = walked && !walk.names.out_of_memory;
    walk_close(&walk);
    return had_memory ? GC_OK : GC_ERR_NO_MEMORY;
}

/* The stream may block, and its reader may be another thread of the heap. So the report is put together in
 * memory, and written once the lock has been given up. */
static gc_error write_by_way_of_memory(const walk_report *asked, FILE *out) {
    char *text = NULL;
    size_t length = 0;
    FILE *const draft = open_memstream(&text, &length);
    if (!draft) {
        return GC_ERR_NO_MEMORY;
    }
    gc_error outcome = write_from_walk(asked, draft);
    const bool is_cut = ferror(draft);
    if ((fclose(draft) != 0 || is_cut || !text) && outcome == GC_OK) {
        outcome = GC_ERR_NO_MEMORY;
    }
    if (outcome == GC_OK) {
        names_write_with_sites(out, text, asked->style);
    }
    free(text);
    return outcome;
}

static gc_error write_walk(const walk_report *asked, FILE *out) {
    NO_CANCELLATION;
    const gc_heap *const heap = heap_for_unlocked_call(asked->call);
    output to;
    const gc_error error = heap ? output_open(&to, asked->call, out) : refuse(GC_ERR_NO_HEAP);
    if (error != GC_OK) {
        return error;
    }
    const gc_error outcome = (current_thread ? write_by_way_of_memory : write_from_walk)(asked, out);
    return output_close(&to, outcome);
}

gc_error gc_why(const void *object, FILE *out) {
    return write_walk(&(walk_report){.call = "gc_why", .object = object}, out);
}

gc_error gc_census(FILE *out) {
    return write_walk(&(walk_report){.call = "gc_census", .write = reports_write_census}, out);
}

gc_error gc_snapshot(FILE *out, gc_snapshot_format format) {
    static const walk_report formats[] = {
        [GC_SNAPSHOT_CHROME] = {"gc_snapshot", reports_write_chrome_snapshot, TEXT_JSON, NULL},
        [GC_SNAPSHOT_DOT] = {"gc_snapshot", reports_write_dot_snapshot, TEXT_DOT, NULL}};
    if (format != GC_SNAPSHOT_CHROME && format != GC_SNAPSHOT_DOT) {
        return refuse(report(NULL, GC_ERR_OPTION, "gc_snapshot",
                             "unknown format %d; allowed: GC_SNAPSHOT_CHROME, GC_SNAPSHOT_DOT", (int)format));
    }
    return write_walk(&formats[format], out);
}

void gc_dryrun(void) {
    write_walk(&(walk_report){.call = "gc_dryrun", .write = reports_write_dryrun}, stdout);
}

static gc_error copy_current_profile(heap_profile *profile) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_argument("gc_write_profile");
    if (!heap) {
        return GC_ERR_NO_HEAP;
    }
    return profile_copy(profile, heap) ? GC_OK : GC_ERR_NO_MEMORY;
}

gc_error gc_write_profile(FILE *out) {
    NO_CANCELLATION;
    output to;
    const gc_error error = heap_for_unlocked_call("gc_write_profile")
                               ? output_open(&to, "gc_write_profile", out)
                               : refuse(GC_ERR_NO_HEAP);
    if (error != GC_OK) {
        return error;
    }
    heap_profile profile = {0};
    gc_error outcome = copy_current_profile(&profile);
    if (outcome == GC_OK && !profile_write(&profile, out)) {
        outcome = GC_ERR_NO_MEMORY;
    }
    profile_free(&profile);
    return output_close(&to, outcome);
}

static void export_current_heap(void) {
    LOCK_AND_JOIN_IF(false);
    if (current_heap()) {
        scheduler_export_statistics(current_heap());
    }
}

gc_error gc_write_metrics(FILE *out) {
    NO_CANCELLATION;
    output to;
    const gc_error error = output_open(&to, "gc_write_metrics", out);
    if (error != GC_OK) {
        return error;
    }
    export_current_heap();
    size_t count = 0;
    heap_sample *const samples = hosts_copy_statistics(&count);
    const bool had_memory = samples != NULL;
    if (had_memory) {
        metrics_write(samples, count, out);
    }
    free(samples);
    return output_close(&to, had_memory ? GC_OK : GC_ERR_NO_MEMORY);
}
