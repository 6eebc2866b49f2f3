#include "api/heaps.h"

#include "api/current.h"
#include "api/hosted.h"
#include "api/membership.h"
#include "api/stores.h"
#include "api/unload.h"
#include "base/compiler.h"
#include "base/thread.h"
#include "memory/system.h"
#include "schedule/scheduler.h"
#include "schedule/visit.h"

#include <stdlib.h>

/* About what a small heap touches of its hosted_heap. A large one adds a thousandth of its size. */
static const size_t host_touched_bytes = 48 * KIB;

/* The serial number of the heap that this thread's gc_init made. Unlike an address, that is never reused. */
static _Thread_local uint64_t own_heap_serial TLS_MODEL;

const char *gc_version(void) {
    return GENGC_VERSION;
}

static gc_error share(gc_heap *heap, const char *call) {
    if (heap->mutator.guards.destroyed.address) {
        return report(&heap->graph.errors, GC_ERR_STATE, call, "a destructor cannot make its heap shared");
    }
    if (host_of(heap)->is_ending) {
        return report(&heap->graph.errors, GC_ERR_STATE, call,
                      "the heap is ending, and cannot be made shared");
    }
    return current_share(heap)
               ? GC_OK
               : report(&heap->graph.errors, GC_ERR_NO_MEMORY, call, "out of memory for sharing the heap");
}

gc_error heap_configure(gc_heap *heap, const char *call, settings options) {
    if (is_shared(heap) && !options.value[GC_OPT_SHARED]) {
        return report(&heap->graph.errors, GC_ERR_OPTION, call,
                      "option shared: it is on, and cannot be turned off");
    }
    options.value[GC_OPT_SHARED] |= options.value[GC_OPT_BACKGROUND];
    const gc_error sharing = options.value[GC_OPT_SHARED] && !is_shared(heap) ? share(heap, call) : GC_OK;
    if (sharing != GC_OK) {
        return sharing;
    }
    const gc_error outcome = scheduler_set_options(heap, &options);
    observe_as_options_ask(heap, &host_of(heap)->observation);
    registry_rename(&host_of(heap)->listing, options.name);
    return outcome;
}

static size_t host_size(void) {
    return round_up(sizeof(hosted_heap) + scheduler_size(), SYSTEM_PAGE_ALIGNMENT);
}

static void destroy(hosted_heap *host) {
    heap_destroy(&host->heap);
    poison_remove_leak_root((const void *)&host->context, sizeof host->context);
    source_free(host, host_size());
}

/* Most of the struct is the sparse tables of the address map. It takes whole pages, and no huge ones, so that
 * only what is touched becomes resident. In a process that locks its memory, all of it is. */
static hosted_heap *allocate_host(void) {
    hosted_heap *const host = source_alloc(host_size(), SYSTEM_PAGE_ALIGNMENT);
    if (!host) {
        return NULL;
    }
    system_use_huge_pages(host, host_size(), false);
    const bool is_locked = !system_discard(host, host_size());
    poison_add_leak_root((const void *)&host->context, sizeof host->context);
    if (!heap_init(&host->heap, (struct scheduler_state *)(void *)(host + 1))) {
        destroy(host);
        return NULL;
    }
    pages_change_apart(&host->heap.graph.space.pages, 0, is_locked ? host_size() : host_touched_bytes);
    return host;
}

/* No finalizer runs, since the plugin's destructors have by now ended whatever one would use. */
static void free_all_heaps(void) {
    thread_ends_forget();
    for (listing_state *listing; (listing = registry_first());) {
        hosted_heap *const host = CONTAINER_OF(listing, hosted_heap, listing);
        if (is_shared(&host->heap)) {
            membership_end(&host->heap, true);
        }
        registry_remove(listing);
        destroy(host);
    }
    memberships_free_all();
    page_map_free();
}

static gc_heap *create(const char *call, const settings *options) {
    on_unload(free_all_heaps);
    hosted_heap *const host = allocate_host();
    if (!host) {
        report(NULL, GC_ERR_NO_MEMORY, call, "out of memory for a heap");
        return report_failure(GC_ERR_NO_MEMORY);
    }
    gc_heap *const heap = &host->heap;
    scheduler_init(heap);
    registry_add(&host->listing, scheduler_published(heap), scheduler_active_members(heap));
    /* A heap whose thread cannot be started works without, but not one that was to be shared and is not. */
    if (heap_configure(heap, call, *options) != GC_OK && !is_shared(heap)) {
        registry_remove(&host->listing);
        destroy(host);
        return report_failure(GC_ERR_NO_MEMORY);
    }
    if (is_shared(heap)) {
        visit_end(heap);
    }
    return heap;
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
    return create("gc_heap_new", &chosen);
}

static void make_current(gc_heap *const *heap) {
    gc_heap_use(*heap);
}

static void run_last_finalizers(gc_heap *heap) {
    gc_heap *const previous ON_EXIT(make_current) = gc_heap_use(heap);
    stores_apply_any(&heap->mutator);
    scheduler_before_exit(heap);
    heap_close(heap);
}

static bool has_running_finalizer(gc_heap *heap) {
    if (!is_shared(heap)) {
        return finalizer_is_running(&heap->finalizers);
    }
    visit_begin(heap, NULL);
    const bool is_running = finalizer_is_running(&heap->finalizers);
    visit_end(heap);
    return is_running;
}

static void close_and_destroy(gc_heap *heap, const char *call) {
    if (has_running_finalizer(heap)) {
        report(&heap->graph.errors, GC_ERR_STATE, call,
               is_shared(heap) ? "a finalizer of the heap is running"
                               : "a finalizer cannot free its own heap");
        return;
    }
    if (is_shared(heap) && !current_unshare(heap)) {
        report(&heap->graph.errors, GC_ERR_STATE, call,
               "another thread has the heap current: it has to end, or call gc_heap_use(NULL), first");
        return;
    }
    observe_catch_up(&host_of(heap)->observation);
    host_of(heap)->is_ending = true;
    run_last_finalizers(heap);
    if (current_heap() == heap) {
        gc_heap_use(NULL);
    }
    registry_remove(&host_of(heap)->listing);
    destroy(host_of(heap));
}

void gc_heap_free(gc_heap *heap) {
    if (heap) {
        close_and_destroy(heap, "gc_heap_free");
    }
}

void gc_exit(void) {
    gc_heap *const heap = heap_for_call("gc_exit");
    if (heap) {
        close_and_destroy(heap, "gc_exit");
    }
}

static void free_own_heap(void) {
    if (current_heap() && !is_shared(current_heap()) &&
        host_of(current_heap())->listing.serial == own_heap_serial) {
        gc_exit();
    }
}

gc_error gc_init_with(const char *options) {
    if (current_heap()) {
        return report(current_reporter(), GC_ERR_STATE, "gc_init", "this thread has a heap already");
    }
    settings chosen;
    const gc_error from_environment = apply_environment("gc_init", &chosen);
    const gc_error from_argument = apply_text("gc_init", "", options, &chosen);
    gc_heap *const heap = create("gc_init", &chosen);
    gc_heap_use(heap);
    if (!current_heap()) {
        gc_heap_free(heap);
        return GC_ERR_NO_MEMORY;
    }
    own_heap_serial = host_of(heap)->listing.serial;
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
    gc_heap *const heap = heap_for_call("gc_set_context");
    if (heap) {
        host_of(heap)->context = context;
    }
}

void *gc_context(void) {
    gc_heap *const heap = heap_for_call("gc_context");
    return heap ? host_of(heap)->context : NULL;
}
