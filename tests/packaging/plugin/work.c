#include "work.h"

#include <gengc/gc.h>
#include <string.h>

typedef struct item {
    struct item *next;
    char *text;
} item;
GC_TYPE(item, next, text);

long work_add(long count) {
    if (gc_heap_current() == NULL) {
        if (gc_init() != GC_OK) {
            return -1;
        }
        gc_set_context(gc_calloc(1, sizeof(item), GC_ROOT, NULL));
    }
    item *const head = gc_context();
    for (long i = 0; i < count; i++) {
        GC_SCOPE;
        item *const added = i % 2 ? gc_new(item) : gc_make(item);
        memset(gc_malloc_in(added, text, 8), 1, 8);
        gc_store(added, next, head->next);
        gc_store(head, next, added);
        memset(gc_malloc((size_t)16 << (i % 20), NULL, NULL), 1, 16);
        gc_release(gc_hold(added, "item"));
    }
    gc_collect();
    long length = 0;
    for (const item *next = head->next; next != NULL; next = next->next) {
        length++;
    }
    return gc_verify() == 0 && gc_stats().objects == 2 * (uint64_t)length + 1 ? length : -1;
}
