/* The calls that write to a stream. */
#include "inspect/reports.h"

#include "api/arguments.h"
#include "api/current.h"
#include "api/registry.h"
#include "inspect/metrics.h"
#include "inspect/profile.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *call;
    const reporter *errors;
    FILE *out;
    int saved_errno;
} output;

static gc_error refuse(gc_error error) {
    report_failure(error);
    return error;
}

static gc_error output_open(output *to, const char *call, FILE *out) {
    *to = (output){call, current_reporter(), out, errno};
    if (!out) {
        return refuse(report(to->errors, GC_ERR_POINTER, call, "the stream is NULL"));
    }
    errno = 0;
    return GC_OK;
}

static gc_error output_close(const output *to, bool had_memory) {
    if (!had_memory) {
        return refuse(report(to->errors, GC_ERR_NO_MEMORY, to->call, "no memory for the report"));
    }
    if (fflush(to->out) != 0 || ferror(to->out)) {
        errno = errno ? errno : EIO;
        return report(to->errors, GC_ERR_IO, to->call, "cannot write to the stream: %s", strerror(errno));
    }
    errno = to->saved_errno;
    return GC_OK;
}

/* With a NULL `write`, it writes why `object` is alive, or that it is gone. */
static gc_error write_walk(const char *call, FILE *out, void (*write)(heap_walk *, FILE *),
                           const void *object) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call(call);
    output to;
    const gc_error error = heap ? output_open(&to, call, out) : refuse(GC_ERR_NO_HEAP);
    if (error != GC_OK) {
        return error;
    }
    heap_walk walk;
    const bool walked = walk_open(&walk, heap);
    const node *const subject = write ? NULL : node_find(&heap->graph.payloads, object);
    if (walked && write) {
        write(&walk, out);
    } else if (walked && subject) {
        write_why(&walk, subject, out);
    } else if (walked) {
        write_grave(&walk, grave_at(&heap->graph.graves, object), out);
    }
    const bool had_memory = walked && !walk.names.out_of_memory;
    walk_close(&walk);
    return output_close(&to, had_memory);
}

gc_error gc_why(const void *object, FILE *out) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_why");
    if (!heap) {
        return refuse(GC_ERR_NO_HEAP);
    }
    const bool is_known =
        grave_at(&heap->graph.graves, object) || object_argument(heap, "gc_why", "object", object);
    return is_known ? write_walk("gc_why", out, NULL, object) : refuse(GC_ERR_POINTER);
}

gc_error gc_census(FILE *out) {
    return write_walk("gc_census", out, write_census, NULL);
}

gc_error gc_snapshot(FILE *out, gc_snapshot_format format) {
    if (format != GC_SNAPSHOT_CHROME && format != GC_SNAPSHOT_DOT) {
        return refuse(report(NULL, GC_ERR_OPTION, "gc_snapshot",
                             "unknown format %d; allowed: GC_SNAPSHOT_CHROME, GC_SNAPSHOT_DOT", (int)format));
    }
    return write_walk("gc_snapshot", out,
                      format == GC_SNAPSHOT_DOT ? write_dot_snapshot : write_chrome_snapshot, NULL);
}

void gc_dryrun(void) {
    write_walk("gc_dryrun", stdout, write_dryrun, NULL);
}

static bool copy_current_profile(heap_profile *profile) {
    LOCK_IF_SHARED;
    return profile_copy(profile, current_heap());
}

gc_error gc_write_profile(FILE *out) {
    output to;
    const gc_error error = heap_for_call("gc_write_profile") ? output_open(&to, "gc_write_profile", out)
                                                             : refuse(GC_ERR_NO_HEAP);
    if (error != GC_OK) {
        return error;
    }
    heap_profile profile;
    const bool had_memory = copy_current_profile(&profile) && profile_write(&profile, out);
    profile_free(&profile);
    return output_close(&to, had_memory);
}

static void publish_current_heap(void) {
    LOCK_IF_SHARED;
    if (current_heap()) {
        scheduler_publish(current_heap());
    }
}

gc_error gc_write_metrics(FILE *out) {
    output to;
    const gc_error error = output_open(&to, "gc_write_metrics", out);
    if (error != GC_OK) {
        return error;
    }
    publish_current_heap();
    size_t count = 0;
    heap_sample *const samples = registry_sample(&count);
    const bool had_memory = samples != NULL;
    if (had_memory) {
        write_metrics(samples, count, out);
    }
    free(samples);
    return output_close(&to, had_memory);
}
