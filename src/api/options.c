#include "api/heap.h"

static gc_error apply(collector *gc, const char *call, bool accepted, const settings *options,
                      const refusal *why) {
    if (!accepted) {
        return report(&gc->world.errors, GC_ERR_OPTION, call, "%s", why->text);
    }
    heap_configure(current_heap, options);
    return GC_OK;
}

gc_error gc_configure(const char *options) {
    collector *const gc = current_collector("gc_configure");
    if (!gc) {
        return GC_ERR_NO_HEAP;
    }
    settings changed = gc->options;
    refusal why;
    return apply(gc, "gc_configure", !options || settings_parse(&changed, options, &why), &changed, &why);
}

gc_error gc_set_option(gc_option option, int64_t value) {
    collector *const gc = current_collector("gc_set_option");
    if (!gc) {
        return GC_ERR_NO_HEAP;
    }
    settings changed = gc->options;
    refusal why;
    return apply(gc, "gc_set_option", settings_set(&changed, option, value, &why), &changed, &why);
}

int64_t gc_get_option(gc_option option) {
    const collector *const gc = current_collector("gc_get_option");
    if (gc && (unsigned)option >= OPTION_COUNT) {
        report(&gc->world.errors, GC_ERR_OPTION, "gc_get_option", "there is no option number %d",
               (int)option);
        return -1;
    }
    return gc ? option_of(gc, option) : -1;
}

size_t gc_options_text(char *text, size_t size) {
    const collector *const gc = current_collector("gc_options_text");
    if (!gc && size > 0) {
        text[0] = '\0';
    }
    return gc ? settings_format(&gc->options, text, size) : 0;
}
