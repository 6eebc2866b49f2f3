/* What all the calls that write to a stream have in common. */
#include "capture.h"

#include <errno.h>

static node *subject;

static gc_error write_why(FILE *out) {
    return gc_why(subject, out);
}

static gc_error write_chrome(FILE *out) {
    return gc_snapshot(out, GC_SNAPSHOT_CHROME);
}

static gc_error write_dot(FILE *out) {
    return gc_snapshot(out, GC_SNAPSHOT_DOT);
}

static const struct {
    const char *name;
    gc_error (*write)(FILE *);
} calls[] = {{"gc_why", write_why},
             {"gc_census", gc_census},
             {"gc_snapshot", write_dot},
             {"gc_snapshot", write_chrome},
             {"gc_write_profile", gc_write_profile},
             {"gc_write_metrics", gc_write_metrics}};

enum { CALLS = sizeof calls / sizeof *calls };

HeapTest(streams, a_failed_write_is_an_error_with_or_without_a_buffer, "labels=on") {
    subject = list_new(GC_ROOT, 500);
    for (size_t i = 0; i < 2 * CALLS; i++) {
        FILE *const full = fopen("/dev/full", "w");
        setvbuf(full, NULL, i < CALLS ? _IOFBF : _IONBF, BUFSIZ);
        assert_equal(calls[i % CALLS].write(full), GC_ERR_IO);
        assert_equal(errno, ENOSPC);
        assert_reported(GC_ERR_IO, calls[i % CALLS].name, "No space left");
        fclose(full);
    }
}

HeapTest(streams, success_leaves_errno_alone, "labels=on") {
    subject = node_new(GC_ROOT);
    for (size_t i = 0; i < CALLS; i++) {
        FILE *const sink = fopen("/dev/null", "w");
        errno = EDOM;
        const gc_error error = calls[i].write(sink);
        assert_equal(errno, EDOM);
        assert_equal(error, GC_OK);
        fclose(sink);
    }
}

HeapTest(streams, bad_arguments_are_refused_before_any_output, "") {
    subject = node_new(GC_ROOT);
    for (size_t i = 0; i < CALLS; i++) {
        assert_equal(calls[i].write(NULL), GC_ERR_POINTER);
        assert_reported(GC_ERR_POINTER, calls[i].name, "stream is NULL");
    }
    FILE *const file = tmpfile();
    assert_equal(gc_snapshot(file, (gc_snapshot_format)2), GC_ERR_OPTION);
    assert_reported(GC_ERR_OPTION, "gc_snapshot", "GC_SNAPSHOT_DOT");
    assert_equal(gc_why(&subject->id, file), GC_ERR_POINTER);
    assert_reported(GC_ERR_POINTER, "gc_why", "interior");
    assert_equal(gc_why(NULL, file), GC_ERR_POINTER);
    assert_reported(GC_ERR_POINTER, "gc_why", "NULL");
    assert_equal(ftell(file), 0);
    fclose(file);
}

Test(streams, only_metrics_work_without_a_heap) {
    watch_errors();
    for (size_t i = 0; i < CALLS - 1; i++) {
        assert_equal(calls[i].write(stdout), GC_ERR_NO_HEAP);
        assert_reported(GC_ERR_NO_HEAP, calls[i].name, "no heap");
    }
    gc_dryrun();
    assert_reported(GC_ERR_NO_HEAP, "gc_dryrun", "no heap");
    assert_equal(occurrences(metrics(), "{heap"), 0);
    assert_says(metrics(), "gengc_errors_total{kind=\"no_heap\"} 6\n", "{kind=\"pointer\"} 0\n");
    gc_heap *const heap = gc_heap_new("name=elsewhere");
    assert_says(metrics(), "gengc_objects{heap=\"elsewhere\",id=\"1\"} 0\n");
    gc_heap_free(heap);
    assert_equal(occurrences(metrics(), "{heap"), 0);
    assert_no_errors();
}
