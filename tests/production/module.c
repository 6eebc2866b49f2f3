#include "module.h"

#include <gengc/gc.h>

__attribute__((noinline)) static size_t leak_in_module(void) {
    return gc_size(gc_malloc(200, GC_ROOT, NULL));
}

size_t module_serve(void) {
    const volatile size_t leaked = leak_in_module();
    return leaked;
}
