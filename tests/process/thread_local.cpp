// A thread's heap, scopes and roots outlast the destructors of its thread_local variables.
#include "cases.h"

namespace {

bool is_held_gone;
bool is_rooted_gone;
int ends;

struct last_user {
    void *root = nullptr;
    ~last_user() {
        require(gc_heap_current() != nullptr && gc_strdup("last words", nullptr) != nullptr);
        gc_collect();
        require(!is_held_gone && !is_rooted_gone);
        gc_assign(&root, nullptr);
        ends++;
    }
};

// One is constructed before the thread has a heap, and the other after.
void *work(void *shared_heap) {
    static thread_local last_user earlier;
    if (shared_heap) {
        gc_heap_use(static_cast<gc_heap *>(shared_heap));
    } else {
        require(gc_init() == GC_OK);
    }
    gc_assign(&earlier.root, new_watched(&is_rooted_gone));
    gc_scope_clear();
    static thread_local last_user later;
    gc_assign(&later.root, earlier.root);
    new_watched(&is_held_gone);
    return nullptr;
}

} // namespace

CASE(thread_local_destructors_see_the_heap, ALL_HEAPS) {
    require(gc_init_with(variant) == GC_OK);
    join_thread(start_thread(work, gc_get_option(GC_OPT_SHARED) ? gc_heap_current() : nullptr));
    gc_collect();
    require(ends == 2 && is_held_gone && is_rooted_gone);
    exit_heap();
}
