#include "inspect/observe.h"

#include "inspect/verify.h"

static void verify_before(collector *gc) {
    verify_heap(gc, "verify");
}

void observers_install(collector *gc) {
    gc->before_collection = option_of(gc, GC_OPT_VERIFY) ? verify_before : NULL;
}
