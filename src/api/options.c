/* The calls on the options of the current heap. */
#include "api/current.h"
#include "api/heaps.h"
#include "base/compiler.h"

static gc_error apply(gc_heap *heap, const char *call, bool accepted, const settings *options,
                      const refusal *why) {
    if (!accepted) {
        return report(&heap->graph.errors, GC_ERR_OPTION, call, "%s", why->text);
    }
    return heap_configure(heap, call, *options);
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
