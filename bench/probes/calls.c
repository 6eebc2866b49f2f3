/* Repeats one kind of call for callgrind, which counts inside the functions named counted_*. The count
 * includes the caller's loop, and the call's share of the minors and link cache flushes that it causes. */
#include "peer.h"

enum { BATCHES = 4096, CALLS_PER_BATCH = 64, OBJECT_BYTES = 32 };

typedef enum { ALLOCATION, LINK_YOUNG, LINK_OLD, SCOPE } call_kind;

typedef struct {
    void *parent;
    void *linked;
    void *spare;
} family;

/* Chains of objects that die young, each allocated with the one before as its parent. */
__attribute__((noinline)) static void counted_allocations(void) {
    for (size_t batch = 0; batch < BATCHES; batch++) {
        gc_enter();
        void *parent = NULL;
        for (size_t call = 0; call < CALLS_PER_BATCH; call++) {
            parent = gc_malloc(OBJECT_BYTES, parent, NULL);
        }
        gc_leave();
    }
}

/* Each call removes one link and adds another. */
__attribute__((noinline)) static void counted_links(const family *objects) {
    for (size_t batch = 0; batch < BATCHES; batch++) {
        gc_enter();
        for (size_t call = 0; call < CALLS_PER_BATCH; call += 2) {
            gc_link(objects->parent, objects->linked, objects->spare);
            gc_link(objects->parent, objects->spare, objects->linked);
        }
        gc_leave();
    }
}

__attribute__((noinline)) static void counted_scopes(void) {
    for (size_t call = 0; call < BATCHES * CALLS_PER_BATCH; call++) {
        gc_enter();
        gc_leave();
    }
}

static void run_links(bool old) {
    void *const parent = peer_new_table(1, NULL);
    const family objects = {parent, peer_new_table(1, parent), peer_new_table(1, NULL)};
    while (old && !gc_is_old(parent)) {
        gc_collect_minor();
    }
    counted_links(&objects);
    process_require((gc_is_old(parent) != 0) == old, "the parent is in the wrong generation");
}

int main(int argc, char **argv) {
    static const char usage[] = "arguments: allocation|link-young|link-old|scope";
    static const char *const kinds[] = {"allocation", "link-young", "link-old", "scope", NULL};
    process_require(argc == 2, usage);
    const call_kind kind = (call_kind)process_parse_choice(argv[1], kinds, usage);

    peer_start();
    if (kind == ALLOCATION) {
        counted_allocations();
    } else if (kind == SCOPE) {
        counted_scopes();
    } else {
        run_links(kind == LINK_OLD);
    }
    printf("{\"calls\": %d}\n", BATCHES * CALLS_PER_BATCH);
    return 0;
}
