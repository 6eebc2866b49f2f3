/* The rest of the server's calls, on Boehm's collector. What it has no counterpart for is refused. */
#include "boehm/shim.h"

struct gc_handle {
    void *object;
};

gc_error gc_init(void) {
    /* The server always keeps a pointer to an object's start. This saves a byte of padding on each. */
    GC_set_all_interior_pointers(0);
    GC_INIT();
    /* Its advice about large blocks would pass for a fault, since the tools require a silent stderr. */
    GC_set_warn_proc(GC_ignore_warn_proc);
    return GC_OK;
}

void gc_exit(void) {
}

gc_error gc_set_option(gc_option option, int64_t value) {
    return option == GC_OPT_SHARED && value == 1 ? GC_OK : GC_ERR_OPTION;
}

int64_t gc_get_option(gc_option option) {
    (void)option;
    return -1;
}

void gc_on_pressure(void (*handler)(size_t excess, void *context), void *context) {
    (void)handler;
    (void)context;
}

static void run_finalizer(void *object, void *finalizer) {
    (*(gc_finalizer *)finalizer)(object);
}

void *gc_calloc(size_t count, size_t size, void *parent, gc_finalizer finalizer) {
    (void)parent;
    void *const object = GC_MALLOC(count * size);
    if (object != NULL && finalizer != NULL) {
        gc_finalizer *const boxed = GC_MALLOC_ATOMIC(sizeof finalizer);
        if (boxed == NULL) {
            return NULL;
        }
        *boxed = finalizer;
        GC_REGISTER_FINALIZER_NO_ORDER(object, run_finalizer, boxed, NULL, NULL);
    }
    return object;
}

gc_handle *gc_hold(void *object, const char *label) {
    (void)label;
    gc_handle *const handle = GC_MALLOC_UNCOLLECTABLE(sizeof(gc_handle));
    if (handle != NULL) {
        handle->object = object;
    }
    return handle;
}

void gc_release(gc_handle *handle) {
    GC_FREE(handle);
}

void gc_collect(void) {
    GC_gcollect();
}

size_t gc_run_finalizers(size_t max) {
    (void)max;
    return (size_t)GC_invoke_finalizers();
}

void gc_request_major(void) {
}

int gc_timeout(void) {
    return -1;
}

int gc_step(uint64_t budget_us) {
    (void)budget_us;
    return 0;
}

void gc_stats_sized(gc_statistics *out, size_t size) {
    (void)size;
    *out = (gc_statistics){
        .bytes = GC_get_memory_use(), .committed_bytes = GC_get_heap_size(), .majors = GC_get_gc_no()};
}

const char *gc_version(void) {
    return "boehm";
}

const char *gc_strerror(gc_error error) {
    (void)error;
    return "not available on Boehm's collector";
}

void gc_on_error(void (*handler)(gc_error error, const char *message, void *context), void *context) {
    (void)handler;
    (void)context;
}

size_t gc_options_text(char *text, size_t size) {
    return (size_t)snprintf(text, size, "%s", "");
}

gc_error gc_configure(const char *options) {
    (void)options;
    return GC_ERR_OPTION;
}

size_t gc_verify(void) {
    return 0;
}

gc_error gc_write_metrics(FILE *out) {
    (void)out;
    return GC_ERR_STATE;
}

gc_error gc_write_profile(FILE *out) {
    (void)out;
    return GC_ERR_STATE;
}

gc_error gc_census(FILE *out) {
    (void)out;
    return GC_ERR_STATE;
}

gc_error gc_why(const void *object, FILE *out) {
    (void)object;
    (void)out;
    return GC_ERR_STATE;
}

gc_error gc_snapshot(FILE *out, gc_snapshot_format format) {
    (void)out;
    (void)format;
    return GC_ERR_STATE;
}
