/* Usage: uses right, or uses MISTAKE SIZE ALIGNMENT
 * The second makes one mistake for a memory checker to find, after printing "reached". */
#include "support/require.h"

#include <gengc/gc.h>
#include <string.h>

enum { SMALL = 40 };

typedef struct {
    void *child;
    long number;
} fixed;
GC_TYPE(fixed, child);

typedef struct {
    long length;
    void *items[];
} tailed;
GC_TYPE_WITH_TAIL(tailed, items);

static size_t alignment = 1;

static __attribute__((noinline)) void wrong_write(volatile char *byte) {
    fputs("reached\n", stderr);
    *byte = 1;
}

static char *object(size_t size) {
    char *const bytes = gc_aligned_alloc(alignment, size, GC_ROOT, NULL);
    require(bytes != NULL);
    return memset(bytes, 1, size);
}

static void cut(void *child) {
    gc_link(GC_ROOT, child, NULL);
    gc_scope_clear();
}

/* New objects of the same size follow, which would take the memory if it were reused at once. */
static void use_reclaimed(char *stale, size_t size) {
    require(!gc_owns(stale));
    for (int i = 0; i < (size < 100000 ? 20 : 2); i++) {
        object(size);
    }
    wrong_write(stale);
}

static void use_after(void (*collect)(void), size_t size, bool old) {
    char *const stale = object(size);
    if (old) {
        gc_collect_minor();
        require(gc_is_old(stale));
    }
    cut(stale);
    collect();
    use_reclaimed(stale, size);
}

static void sliced_major(void) {
    gc_configure("early_free=off");
    gc_request_major();
    while (gc_step(0)) {
    }
}

static void free_buffer(void *owner) {
    free(*(void **)owner);
}

/* The program ends with the heap and these objects alive, which have the only pointers to blocks from malloc.
 */
static void own_malloc_blocks(void) {
    gc_set_context(malloc(100));
    for (size_t size = SMALL; size < 20000000; size *= 20) {
        void **const born = gc_calloc(1, size, GC_ROOT, free_buffer);
        *born = malloc(100);
        void **const moved = gc_realloc(gc_calloc(1, 16, GC_ROOT, free_buffer), size, NULL);
        *moved = malloc(100);
    }
}

static void use_rightly(void) {
    enum { SLOTS = 64 };
    char **const slots = gc_calloc(SLOTS, sizeof *slots, GC_ROOT, NULL);
    gc_weak_map *const map = gc_weak_map_new(GC_ROOT);
    gc_ephemerons *const table = gc_ephemerons_new(GC_ROOT);
    gc_configure("auto=on,tenure=2,minor=256K,major=512K");
    for (size_t i = 0; i < 1500; i++) {
        GC_SCOPE;
        const size_t size = i % 400 == 7 ? 5000000 : i * 37 % (i % 16 ? 300 : 20000);
        char *fresh = gc_aligned_alloc((size_t)1 << (i % 5 ? 0 : i % 14), size, NULL, NULL);
        memset(fresh, 'a', gc_size(fresh));
        fresh = i % 3 ? gc_realloc(fresh, i * 53 % 9000, NULL) : gc_clone(fresh, i % 500);
        memset(fresh, 'b', gc_size(fresh));
        gc_link(slots, slots[i % SLOTS], fresh);
        slots[i % SLOTS] = fresh;
        tailed *const row = gc_make_with_tail(tailed, i + 1);
        gc_assign(&row->items[i / 2], gc_make_with_bytes(fixed, i));
        gc_weak_map_put(map, &i, sizeof i, fresh);
        gc_ephemerons_put(table, fresh, gc_weak_ref_new(fresh, NULL));
        if (i % 500 == 499) {
            gc_trim();
        }
    }
    /* verify reads this, bytes that were never set included. */
    void *const unset = malloc(SMALL);
    gc_configure("verify=on");
    memcpy(object(SMALL), unset, SMALL);
    free(unset);
    FILE *const sink = tmpfile();
    require(gc_verify() == 0 && gc_census(sink) == GC_OK && gc_snapshot(sink, GC_SNAPSHOT_CHROME) == GC_OK);
    fclose(sink);
    gc_exit();
    require(gc_init() == GC_OK);
    own_malloc_blocks();
}

static void use_moved(size_t size) {
    char *const stale = object(size);
    require(gc_realloc(stale, 4 * size + 4096, NULL) != stale);
    use_reclaimed(stale, size);
}

static void use_dead_typed(size_t size) {
    fixed *const owner = gc_make(fixed);
    char *const stale = (char *)gc_make_with_bytes(fixed, size);
    gc_store(owner, child, stale);
    gc_scope_reset(owner);
    gc_collect_minor();
    gc_store(owner, child, NULL);
    gc_scope_reset(owner);
    gc_collect();
    use_reclaimed(stale, sizeof(fixed) + size);
}

static void use_wrongly(const char *name, size_t size) {
    if (strcmp(name, "young") == 0) {
        use_after(gc_collect_minor, size, false);
    } else if (strcmp(name, "early-freed") == 0) {
        use_after(gc_collect_minor, size, true);
    } else if (strcmp(name, "swept") == 0) {
        use_after(sliced_major, size, true);
    } else if (strcmp(name, "incremental") == 0) {
        gc_configure("mode=incremental");
        use_after(sliced_major, size, false);
    } else if (strcmp(name, "moved") == 0) {
        use_moved(size);
    } else if (strcmp(name, "past-end") == 0) {
        char *const first = object(size);
        object(size);
        wrong_write(first + size);
    } else if (strcmp(name, "typed-dead") == 0) {
        use_dead_typed(size);
    } else if (strcmp(name, "past-typed") == 0) {
        wrong_write((char *)(gc_make(fixed) + 1));
    } else if (strcmp(name, "past-bytes") == 0) {
        wrong_write((char *)(gc_make_with_bytes(fixed, size) + 1) + size);
    } else if (strcmp(name, "past-tail") == 0) {
        wrong_write((char *)&gc_make_with_tail(tailed, size / sizeof(void *))->items[size / sizeof(void *)]);
    } else if (strcmp(name, "past-grown") == 0) {
        wrong_write((char *)gc_realloc(object(size / 3), size, NULL) + size);
    } else {
        require(strcmp(name, "past-shrunk") == 0);
        wrong_write((char *)gc_realloc(object(size + 10), size, NULL) + size);
    }
}

int main(int count, char **words) {
    require((count == 2 || count == 4) && gc_init() == GC_OK && gc_configure("auto=off,tenure=1") == GC_OK);
    if (count == 2) {
        use_rightly();
    } else {
        alignment = strtoul(words[3], NULL, 10);
        use_wrongly(words[1], strtoul(words[2], NULL, 10));
    }
    return 0;
}
