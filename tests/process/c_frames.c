#include "c_frames.h"

#include <gengc/gc.h>

void call_in_scope_of_c(void (*body)(void)) {
    GC_SCOPE;
    body();
}

static void count_end(int *const *ends) {
    ++**ends;
}

void call_with_cleanup_of_c(void (*body)(void), int *ends) {
    int *counter __attribute__((cleanup(count_end), unused));
    counter = ends;
    body();
}
