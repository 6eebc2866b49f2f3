/* The calls on whole heaps: making and freeing them, their options and handlers, and asking for collector
 * work. */
#include "base/thread.h"
#include "calls/host.h"

#include <stdlib.h>

/* The serial number of the heap that this thread's gc_init made. Unlike an address, that is never reused. */
static _Thread_local uint64_t own_heap_serial TLS_MODEL;

const char *gc_version(void) {
    return GENGC_VERSION;
}

static gc_error apply_text(const char *call, const char *source, const char *text, settings *options) {
    NO_CANCELLATION;
    refusal why;
    if (text && !settings_parse(options, text, &why)) {
        return report(NULL, GC_ERR_OPTION, call, "%s%s", source, why.text);
    }
    return GC_OK;
}

/* A program with privileges must not take orders from its user. That is no failure of the call, but limits
 * that someone has set should not vanish in silence. */
static gc_error apply_environment(const char *call, settings *options) {
    static const char variable[] = "GENGC_OPTIONS";
    const char *const text = secure_getenv(variable);
    const char *const ignored = text ? NULL : getenv(variable);
    if (ignored && ignored[0]) {
        report(NULL, GC_ERR_OPTION, call,
               "GENGC_OPTIONS is ignored, since the program has privileges from setuid, setgid or setcap; "
               "it has to pass options to gc_init_with or gc_configure");
    }
    *options = settings_default();
    return apply_text(call, "all of GENGC_OPTIONS is ignored: ", text, options);
}

gc_heap *gc_heap_new(const char *options) {
    settings chosen;
    apply_environment("gc_heap_new", &chosen);
    if (apply_text("gc_heap_new", "", options, &chosen) != GC_OK) {
        return report_failure(GC_ERR_OPTION);
    }
    return host_create("gc_heap_new", &chosen);
}

void gc_heap_free(gc_heap *heap) {
    if (heap) {
        host_close(heap, "gc_heap_free");
    }
}

/* A guest has the heap current meanwhile as if by choice, so that no other thread ends it first. */
void gc_exit(void) {
    gc_heap *const heap = current_heap_reach(true) ? current_heap() : heap_for_call("gc_exit");
    if (current_heap_may_end()) {
        attachment_enter(heap);
        guest_end_call();
    }
    if (heap) {
        host_close(heap, "gc_exit");
    }
    if (is_guest()) {
        attachment_leave(current_thread);
    }
}

static void free_own_heap(void) {
    if (current_heap() && !is_shared(current_heap()) && host_of(current_heap())->serial == own_heap_serial) {
        gc_exit();
    }
}

static void take_over(gc_heap *heap, settings options) {
    LOCK_IF_SHARED;
    options.value[GC_OPT_SHARED] = 1;
    options.implied_limit = heap->options.implied_limit;
    host_configure(heap, "gc_init", options);
}

gc_error gc_init_with(const char *options) {
    if (gc_heap_current() && !is_guest()) {
        return report(current_reporter(), GC_ERR_STATE, "gc_init", "this thread has a heap already");
    }
    settings chosen;
    const gc_error from_environment = apply_environment("gc_init", &chosen);
    const gc_error from_argument = apply_text("gc_init", "", options, &chosen);
    gc_heap *const implicit = host_take_implicit();
    if (implicit) {
        take_over(implicit, chosen);
    }
    gc_heap *const heap = implicit ? implicit : host_create("gc_init", &chosen);
    if (heap) {
        gc_heap_use(heap);
    }
    if (!heap || !current_heap()) {
        gc_heap_free(heap);
        return GC_ERR_NO_MEMORY;
    }
    host_note_init(heap);
    own_heap_serial = host_of(heap)->serial;
    if (!thread_on_end(END_OWN_HEAP, free_own_heap)) {
        report(NULL, GC_ERR_NO_MEMORY, "gc_init",
               "no pthread key is left, so the heap will outlast its thread");
    }
    return from_environment != GC_OK ? from_environment : from_argument;
}

gc_error gc_init(void) {
    return gc_init_with(NULL);
}

void gc_set_context(void *context) {
    gc_heap *const heap = heap_for_unlocked_call("gc_set_context");
    if (heap) {
        host_of(heap)->context = context;
    }
}

void *gc_context(void) {
    gc_heap *const heap = heap_for_unlocked_call("gc_context");
    return heap ? host_of(heap)->context : NULL;
}

/* The choice comes last, so that a guest's holds count until it has the heap current by choice. */
gc_heap *gc_heap_use(gc_heap *heap) {
    gc_heap *const previous = gc_heap_current();
    current_heap_change(heap);
    thread_set_chosen(true);
    return previous;
}

gc_heap *gc_heap_current(void) {
    return current_heap_has_ended() ? NULL : current_heap();
}

/* ---- Options and handlers. */

static gc_error apply(gc_heap *heap, const char *call, bool accepted, const settings *options,
                      const refusal *why) {
    if (!accepted) {
        return report(&heap->graph.errors, GC_ERR_OPTION, call, "%s", why->text);
    }
    return host_configure(heap, call, *options);
}

gc_error gc_configure(const char *options) {
    NO_CANCELLATION;
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_configure");
    if (!heap) {
        return GC_ERR_NO_HEAP;
    }
    settings changed = heap->options;
    refusal why;
    return apply(heap, "gc_configure", !options || settings_parse(&changed, options, &why), &changed, &why);
}

gc_error gc_set_option(gc_option option, int64_t value) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_set_option");
    if (!heap) {
        return GC_ERR_NO_HEAP;
    }
    settings changed = heap->options;
    refusal why;
    return apply(heap, "gc_set_option", settings_set(&changed, option, value, &why), &changed, &why);
}

int64_t gc_get_option(gc_option option) {
    LOCK_IF_SHARED;
    const gc_heap *const heap = heap_for_call("gc_get_option");
    if (heap && !settings_has(option)) {
        report(&heap->graph.errors, GC_ERR_OPTION, "gc_get_option", "there is no option number %d",
               (int)option);
        return -1;
    }
    return heap ? option_of(heap, option) : -1;
}

size_t gc_options_text(char *text, size_t size) {
    LOCK_IF_SHARED;
    const gc_heap *const heap = heap_for_call("gc_options_text");
    if (!heap && size > 0) {
        text[0] = '\0';
    }
    return heap ? settings_format(&heap->options, text, size) : 0;
}

void gc_on_pressure(void (*handler)(size_t excess, void *context), void *context) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_on_pressure");
    if (heap) {
        scheduler_on_pressure(heap, handler, context);
    }
}

ptrdiff_t gc_room(void) {
    const gc_heap *heap = current_heap();
    if (UNLIKELY(!heap || current_heap_has_ended())) {
        heap = heap_for_unlocked_call("gc_room");
    }
    return heap ? scheduler_room(heap) : PTRDIFF_MAX;
}

void gc_on_collection(void (*handler)(const gc_collection *what, void *context), void *context) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_on_collection");
    if (heap) {
        observe_with_handler(heap, &host_of(heap)->observation, handler, context);
    }
}

/* ---- Collector work. */

/* It is inlined, so that the frame is that of the public function. */
ALWAYS_INLINE void with_heap(const char *call, void (*action)(gc_heap *)) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call(call);
    if (heap) {
        end_returned_locals(heap, __builtin_frame_address(0), SIZE_MAX);
        heap_forget_move(heap);
        action(heap);
        observe_catch_up(&host_of(heap)->observation);
    }
}

void gc_collect(void) {
    with_heap("gc_collect", explicit_collect);
}

void gc_collect_minor(void) {
    with_heap("gc_collect_minor", explicit_collect_minor);
}

void gc_request_major(void) {
    with_heap("gc_request_major", explicit_request_major);
}

void gc_freeze(void) {
    with_heap("gc_freeze", explicit_freeze);
}

int gc_step(uint64_t budget_us) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_step");
    if (!heap) {
        return 0;
    }
    end_returned_locals(heap, __builtin_frame_address(0), LOCALS_ENDED_IN_PASSING);
    heap_forget_move(heap);
    const bool has_more = scheduler_step(heap, budget_us);
    observe_catch_up(&host_of(heap)->observation);
    return has_more;
}

int gc_timeout(void) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_timeout");
    return heap ? scheduler_timeout(heap) : -1;
}

size_t gc_trim(void) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_trim");
    if (!heap) {
        return 0;
    }
    heap_forget_move(heap);
    return explicit_trim(heap);
}
