#include "api/heap.h"

#include "api/registry.h"
#include "api/setup.h"
#include "inspect/observe.h"
#include "memory/poison.h"

#include <pthread.h>
#include <stdlib.h>

_Thread_local gc_heap *current_heap;

/* The serial number of the heap that this thread's gc_init made. Unlike an address it is never reused. */
static pthread_key_t own_heap_key;
static pthread_once_t own_heap_key_once = PTHREAD_ONCE_INIT;

const char *gc_version(void) {
    return GENGC_VERSION;
}

void heap_configure(gc_heap *heap, const settings *options) {
    collector_configure(&heap->gc, options);
    observers_install(&heap->gc);
    registry_rename(heap, options->name);
}

static void destroy(gc_heap *heap) {
    const arena from = heap->gc.world.memory.arena;
    collector_destroy(&heap->gc);
    poison_remove_leak_root((const void *)&heap->context, sizeof heap->context);
    system_free(from, heap);
}

static gc_heap *create(const char *call, const settings *options) {
    arena from;
    const size_t size = (sizeof(gc_heap) + SYSTEM_PAGE_ALIGNMENT - 1) & ~(SYSTEM_PAGE_ALIGNMENT - 1);
    gc_heap *heap = system_pick_arena(&from) ? system_alloc(from, size, SYSTEM_PAGE_ALIGNMENT, true) : NULL;
    if (heap) {
        system_avoid_huge_pages(heap, size);
        poison_add_leak_root((const void *)&heap->context, sizeof heap->context);
    }
    if (heap && !collector_init(&heap->gc, from)) {
        destroy(heap);
        heap = NULL;
    }
    if (!heap) {
        report(NULL, GC_ERR_NO_MEMORY, call, "out of memory for a heap");
        return report_failure(GC_ERR_NO_MEMORY);
    }
    registry_add(heap);
    heap_configure(heap, options);
    return heap;
}

static gc_error apply_text(const char *call, const char *source, const char *text, settings *options) {
    refusal why;
    if (text && !settings_parse(options, text, &why)) {
        return report(NULL, GC_ERR_OPTION, call, "%s%s", source, why.text);
    }
    return GC_OK;
}

static gc_error apply_environment(const char *call, settings *options) {
    *options = settings_default();
    return apply_text(call, "all of GENGC_OPTIONS is ignored: ", secure_getenv("GENGC_OPTIONS"), options);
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
    current_heap = *heap;
}

static void run_last_finalizers(gc_heap *heap) {
    gc_heap *const previous ON_EXIT(make_current) = gc_heap_use(heap);
    collector_close(&heap->gc);
}

static void close_and_destroy(gc_heap *heap, const char *call) {
    if (heap->gc.finalizers.running_stack) {
        report(&heap->gc.world.errors, GC_ERR_STATE, call, "a finalizer cannot free its own heap");
        return;
    }
    run_last_finalizers(heap);
    current_heap = current_heap == heap ? NULL : current_heap;
    registry_remove(heap);
    destroy(heap);
}

void gc_heap_free(gc_heap *heap) {
    if (heap) {
        close_and_destroy(heap, "gc_heap_free");
    }
}

void gc_exit(void) {
    if (current_collector("gc_exit")) {
        close_and_destroy(current_heap, "gc_exit");
    }
}

static void at_thread_exit(void *serial) {
    if (current_heap && current_heap->serial == (uintptr_t)serial) {
        gc_exit();
    }
}

static void create_own_heap_key(void) {
    pthread_key_create(&own_heap_key, at_thread_exit);
}

gc_error gc_init_with(const char *options) {
    if (current_heap) {
        return report(&current_heap->gc.world.errors, GC_ERR_STATE, "gc_init",
                      "this thread has a heap already");
    }
    settings chosen;
    const gc_error from_environment = apply_environment("gc_init", &chosen);
    const gc_error from_argument = apply_text("gc_init", "", options, &chosen);
    current_heap = create("gc_init", &chosen);
    if (!current_heap) {
        return GC_ERR_NO_MEMORY;
    }
    pthread_once(&own_heap_key_once, create_own_heap_key);
    pthread_setspecific(own_heap_key, (void *)(uintptr_t)current_heap->serial);
    return from_environment != GC_OK ? from_environment : from_argument;
}

gc_error gc_init(void) {
    return gc_init_with(NULL);
}

gc_heap *gc_heap_use(gc_heap *heap) {
    gc_heap *const previous = current_heap;
    current_heap = heap;
    return previous;
}

gc_heap *gc_heap_current(void) {
    return current_heap;
}

void gc_set_context(void *context) {
    if (current_collector("gc_set_context")) {
        current_heap->context = context;
    }
}

void *gc_context(void) {
    return current_collector("gc_context") ? current_heap->context : NULL;
}
