// What only C++ does with the header: extern "C" around it, nullptr, templates, lambdas and exceptions.
extern "C" {
#include <gengc/gc.h>
}

#include "expect.h"

namespace {

template <typename Value> struct box {
    Value *value;

    void fill() {
        gc_store(this, value, gc_new(Value));
    }
};

void throw_from_a_scope() {
    GC_SCOPE;
    gc_new(int);
    throw 1;
}

int finalized;

void throw_from_a_finalizer(void (*run_finalizers)()) {
    gc_enter();
    gc_malloc(1, nullptr, [](void *) { finalized++; });
    gc_malloc(1, nullptr, [](void *) { throw 1; });
    gc_leave();
    gc_configure("finalizers=manual");
    gc_collect();
    gc_configure("finalizers=auto");
    const int before = finalized;
    try {
        run_finalizers();
        EXPECT(false);
    } catch (int) {
        EXPECT(gc_depth() == 0 && finalized == before);
    }
    EXPECT(gc_run_finalizers(0) > 0 && finalized == before + 1 && gc_verify() == 0);
}

} // namespace

int main() {
    EXPECT(gc_init_with("misuse=abort") == GC_OK);
    gc_enter();
    auto *outer = gc_new(box<box<int>>);
    outer->fill();
    outer->value->fill();
    gc_store(outer->value, value, nullptr);
    gc_malloc(1, GC_ROOT, [](void *) {});
    gc_leave(nullptr, outer);

    try {
        throw_from_a_scope();
    } catch (int) {
        EXPECT(gc_depth() == 0);
    }
    gc_collect();
    EXPECT(gc_stats().objects == 3);

    throw_from_a_finalizer(gc_collect);
    throw_from_a_finalizer([] { gc_run_finalizers(0); });
    throw_from_a_finalizer([] { gc_step(0); });
    throw_from_a_finalizer([] {
        gc_enter();
        gc_leave();
    });
    throw_from_a_finalizer(gc_exit);
    gc_exit();
    EXPECT(gc_heap_current() == nullptr);
}
