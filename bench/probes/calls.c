/* Repeats one kind of call for callgrind, which counts inside the functions named counted_*. The count
 * includes the caller's loop, and the call's share of the minors and link cache flushes that it causes. */
#include "peer.h"

enum { BATCHES = 4096, CALLS_PER_BATCH = 64, OBJECT_BYTES = 32 };

typedef enum {
    ALLOCATION,
    LINK_YOUNG,
    LINK_OLD,
    SCOPE,
    ASSIGN_YOUNG,
    ASSIGN_OLD,
    STORE_YOUNG,
    STORE_OLD,
    COPY,
    MAKE,
    STORE_TYPED_YOUNG,
    STORE_TYPED_OLD
} call_kind;

typedef struct {
    void *field;
    char rest[OBJECT_BYTES - sizeof(void *)];
} record;
GC_TYPE(record, field);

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

/* Typed objects that die young, held only by their scope. */
__attribute__((noinline)) static void counted_makes(void) {
    for (size_t batch = 0; batch < BATCHES; batch++) {
        gc_enter();
        for (size_t call = 0; call < CALLS_PER_BATCH; call++) {
            peer_checked(gc_make(record));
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

__attribute__((noinline)) static void counted_assignments(const family *objects) {
    void **const field = objects->parent;
    for (size_t batch = 0; batch < BATCHES; batch++) {
        gc_enter();
        for (size_t call = 0; call < CALLS_PER_BATCH; call += 2) {
            gc_assign(field, objects->spare);
            gc_assign(field, objects->linked);
        }
        gc_leave();
    }
}

__attribute__((noinline)) static void counted_stores(const family *objects) {
    struct {
        void *field;
    } *const owner = objects->parent;
    for (size_t batch = 0; batch < BATCHES; batch++) {
        gc_enter();
        for (size_t call = 0; call < CALLS_PER_BATCH; call += 2) {
            gc_store(owner, field, objects->spare);
            gc_store(owner, field, objects->linked);
        }
        gc_leave();
    }
}

/* Here each pointer counts as a call. */
__attribute__((noinline)) static void counted_copies(void *const *original) {
    for (size_t batch = 0; batch < BATCHES; batch++) {
        gc_enter();
        gc_copy(peer_new_table(CALLS_PER_BATCH, NULL), original, CALLS_PER_BATCH);
        gc_leave();
    }
}

static void run_copies(void) {
    void **const original = peer_new_table(CALLS_PER_BATCH, NULL);
    for (size_t i = 0; i < CALLS_PER_BATCH; i++) {
        original[i] = peer_new(OBJECT_BYTES, original);
    }
    counted_copies(original);
}

static void run_family(void (*counted)(const family *), const family *objects, bool old) {
    while (old && !gc_is_old(objects->parent)) {
        gc_collect_minor();
    }
    counted(objects);
    process_require((gc_is_old(objects->parent) != 0) == old, "the parent is in the wrong generation");
}

static void run_links(void (*counted)(const family *), bool old) {
    void *const parent = peer_new_table(1, NULL);
    const family objects = {parent, peer_new_table(1, parent), peer_new_table(1, NULL)};
    *(void **)parent = objects.linked;
    run_family(counted, &objects, old);
}

static void run_typed_stores(bool old) {
    record *const owner = peer_checked(gc_make(record));
    const family objects = {owner, peer_checked(gc_make(record)), peer_checked(gc_make(record))};
    gc_store(owner, field, objects.linked);
    run_family(counted_stores, &objects, old);
}

int main(int argc, char **argv) {
    static const char usage[] = "arguments: allocation|link-young|link-old|scope|assign-young|assign-old|"
                                "store-young|store-old|copy|make|store-typed-young|store-typed-old";
    static const char *const kinds[] = {
        "allocation",        "link-young",      "link-old",  "scope", "assign-young",
        "assign-old",        "store-young",     "store-old", "copy",  "make",
        "store-typed-young", "store-typed-old", NULL};
    process_require(argc == 2, usage);
    const call_kind kind = (call_kind)process_parse_choice(argv[1], kinds, usage);

    peer_start();
    if (kind == ALLOCATION) {
        counted_allocations();
    } else if (kind == SCOPE) {
        counted_scopes();
    } else if (kind == COPY) {
        run_copies();
    } else if (kind == MAKE) {
        counted_makes();
    } else if (kind >= STORE_TYPED_YOUNG) {
        run_typed_stores(kind == STORE_TYPED_OLD);
    } else if (kind >= STORE_YOUNG) {
        run_links(counted_stores, kind == STORE_OLD);
    } else {
        run_links(kind >= ASSIGN_YOUNG ? counted_assignments : counted_links,
                  kind == LINK_OLD || kind == ASSIGN_OLD);
    }
    printf("{\"calls\": %d}\n", BATCHES * CALLS_PER_BATCH);
    return 0;
}
