/* Usage: app glibc|jemalloc|other
 * Uses the collector, checks that malloc is the named one, and prints the three statements of the version. C
 * or C++. */
#include <gengc/gc.h>

#include <malloc.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C"
#endif
    int
    mallctl(const char *name, void *old, size_t *old_size, void *now, size_t size) __attribute__((weak));

typedef struct node {
    struct node *next;
} node;

static bool collects(void) {
    node *head = gc_new(node);
    for (int i = 0; i < 100000; i++) {
        GC_SCOPE;
        gc_store(head, next, gc_new(node));
    }
    gc_collect();
    return gc_stats().objects == 2 && gc_stats().minors > 0;
}

static uint64_t jemalloc_total(void) {
    uint64_t total = 0;
    size_t size = sizeof total;
    if (mallctl != NULL) {
        mallctl("thread.allocated", &total, &size, NULL, 0);
    }
    return total;
}

static const char *malloc_in_use(void) {
    const size_t glibc_before = mallinfo2().uordblks;
    const uint64_t jemalloc_before = jemalloc_total();
    void *volatile block = malloc(50000);
    const bool glibc = mallinfo2().uordblks >= glibc_before + 50000;
    free(block);
    if (glibc) {
        return "glibc";
    }
    return jemalloc_total() >= jemalloc_before + 50000 ? "jemalloc" : "other";
}

int main(int argc, char **argv) {
    if (argc != 2 || gc_init() != GC_OK || !collects()) {
        fprintf(stderr, "the collector does not work\n");
        return 1;
    }
    if (strcmp(malloc_in_use(), argv[1]) != 0) {
        fprintf(stderr, "malloc is %s, not %s\n", malloc_in_use(), argv[1]);
        return 1;
    }
    gc_exit();
    printf("%s\n%d.%d.%d\n%s\n", GENGC_VERSION, GENGC_VERSION_MAJOR, GENGC_VERSION_MINOR, GENGC_VERSION_PATCH,
           gc_version());
    return 0;
}
