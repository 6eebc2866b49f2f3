/* Usage: uses CASE
 * Each case but "right" makes one mistake for a memory checker to find, after printing "reached". */
#include "support/require.h"

#include <gengc/gc.h>
#include <string.h>

enum { SMALL = 40, LARGE = 100000 };

static __attribute__((noinline)) void wrong_write(volatile char *byte) {
    fputs("reached\n", stderr);
    *byte = 1;
}

static char *object(size_t size) {
    char *const bytes = gc_malloc(size, GC_ROOT, NULL);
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
    for (int i = 0; i < 20; i++) {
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
        char *fresh = gc_malloc(i * 37 % (i % 16 ? 300 : 20000), NULL, NULL);
        memset(fresh, 'a', gc_size(fresh));
        fresh = i % 3 ? gc_realloc(fresh, i * 53 % 9000, NULL) : gc_clone(fresh, i % 500);
        memset(fresh, 'b', gc_size(fresh));
        gc_link(slots, slots[i % SLOTS], fresh);
        slots[i % SLOTS] = fresh;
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
    require(gc_realloc(stale, 4 * size, NULL) != stale);
    use_reclaimed(stale, size);
}

static void use_wrongly(const char *name) {
    if (strcmp(name, "young") == 0) {
        use_after(gc_collect_minor, SMALL, false);
    } else if (strcmp(name, "large") == 0) {
        use_after(gc_collect, LARGE, false);
    } else if (strcmp(name, "early-freed") == 0) {
        use_after(gc_collect_minor, SMALL, true);
    } else if (strcmp(name, "swept") == 0) {
        use_after(sliced_major, SMALL, true);
    } else if (strcmp(name, "incremental") == 0) {
        gc_configure("mode=incremental");
        use_after(sliced_major, SMALL, false);
    } else if (strcmp(name, "moved") == 0) {
        use_moved(SMALL);
    } else if (strcmp(name, "moved-large") == 0) {
        use_moved(LARGE);
    } else if (strcmp(name, "past-end") == 0) {
        wrong_write(object(13) + 13);
    } else if (strcmp(name, "past-full-cell") == 0) {
        char *const first = object(32);
        object(32);
        wrong_write(first + 32);
    } else if (strcmp(name, "past-large") == 0) {
        wrong_write(object(65536) + 65536);
    } else {
        require(strcmp(name, "past-shrunk") == 0);
        wrong_write((char *)gc_realloc(object(100), 90, NULL) + 90);
    }
}

int main(int count, char **words) {
    require(count == 2 && gc_init() == GC_OK && gc_configure("auto=off,tenure=1") == GC_OK);
    if (strcmp(words[1], "right") == 0) {
        use_rightly();
    } else {
        use_wrongly(words[1]);
    }
    return 0;
}
