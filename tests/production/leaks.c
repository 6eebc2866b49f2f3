/* Usage: leaks SHAPE PROFILE OPTIONS. Leaks in one way among much garbage, writes the heap profile, and
 * prints the objects and the usable bytes that it has leaked. */
#include "module.h"
#include "support/require.h"

#include <gengc/gc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#define NAMED __attribute__((noinline)) static

enum { LEAKED_BYTES = 24 << 20, THREADS = 4 };

typedef struct {
    char bytes[96];
} record;

typedef size_t (*leak)(size_t turn);

static leak chosen;
static atomic_size_t leaked_bytes;
static atomic_size_t leaked_objects;

NAMED void *xalloc(size_t size, void *parent) {
    void *const object = gc_malloc(size, parent, NULL);
    require(object != NULL);
    return object;
}

NAMED size_t leak_small(size_t turn) {
    (void)turn;
    return gc_size(xalloc(48, GC_ROOT));
}

NAMED size_t leak_bodies(size_t turn) {
    return gc_size(xalloc(1025 + turn * 37 % 9000, GC_ROOT));
}

NAMED size_t leak_buffers(size_t turn) {
    return gc_size(xalloc(11000 + turn * 4099 % 40000, GC_ROOT));
}

NAMED size_t leak_giants(size_t turn) {
    return gc_size(xalloc((1 + turn % 5) << 20, GC_ROOT));
}

NAMED size_t leak_typed(size_t turn) {
    (void)turn;
    record *const made = gc_new(record);
    gc_link(GC_ROOT, NULL, made);
    return gc_size(made);
}

NAMED size_t leak_grown(size_t turn) {
    void *text = xalloc(16, GC_ROOT);
    for (size_t size = 32; size < 200 + turn * 997 % 30000; size += size / 2) {
        text = gc_realloc(text, size, NULL);
    }
    return gc_size(text);
}

NAMED size_t leak_shrunk(size_t turn) {
    (void)turn;
    return gc_size(gc_realloc(xalloc(9000, GC_ROOT), 2000, NULL));
}

NAMED size_t leak_from_module(size_t turn) {
    (void)turn;
    const volatile size_t leaked = module_serve();
    return leaked;
}

/* Each turn has a call stack of its own. */
NAMED size_t leak_deep(size_t turn) { /* NOLINT(misc-no-recursion) */
    volatile size_t leaked = 0;
    if (turn == 0) {
        leaked = gc_size(xalloc(1000, GC_ROOT));
    } else if (turn % 2 == 0) {
        leaked = leak_deep(turn / 2);
    } else {
        leaked += leak_deep(turn / 2);
    }
    return leaked;
}

NAMED void make_garbage(void) {
    for (size_t size = 16; size <= 256; size *= 4) {
        xalloc(size, NULL);
    }
}

static void *serve(void *heap) {
    gc_heap_use(heap);
    for (size_t turn = 0; leaked_bytes < LEAKED_BYTES; turn++) {
        GC_SCOPE;
        make_garbage();
        leaked_bytes += chosen(turn);
        leaked_objects++;
    }
    return NULL;
}

static void serve_on_threads(void) {
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        require(pthread_create(&threads[i], NULL, serve, gc_heap_current()) == 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
}

static leak leak_named(const char *name) {
    static const struct {
        const char *name;
        leak run;
    } leaks[] = {{"small", leak_small},   {"bodies", leak_bodies}, {"buffers", leak_buffers},
                 {"giants", leak_giants}, {"typed", leak_typed},   {"grown", leak_grown},
                 {"shrunk", leak_shrunk}, {"deep", leak_deep},     {"from_module", leak_from_module}};
    size_t at = 0;
    while (strcmp(leaks[at].name, name) != 0) {
        require(++at < sizeof leaks / sizeof *leaks);
    }
    return leaks[at].run;
}

/* OPTIONS are applied once the heap is in use. */
int main(int argc, char **argv) {
    require(argc == 4 && gc_init() == GC_OK);
    chosen = leak_named(argv[1]);
    for (int i = 0; i < 10000; i++) {
        GC_SCOPE;
        make_garbage();
    }
    require(gc_configure(argv[3]) == GC_OK);
    if (gc_get_option(GC_OPT_SHARED)) {
        serve_on_threads();
    } else {
        serve(gc_heap_current());
    }
    gc_collect();
    const gc_statistics before = gc_stats();
    FILE *const out = fopen(argv[2], "w");
    require(out != NULL && gc_write_profile(out) == GC_OK && fclose(out) == 0);
    require(gc_stats().majors == before.majors && gc_stats().minors == before.minors && gc_verify() == 0);
    printf("%zu %zu\n", (size_t)leaked_objects, (size_t)leaked_bytes);
    gc_exit();
}
