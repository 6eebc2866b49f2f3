/* Usage: sample chrome|dot|metrics|census TEXT
 * Writes one report of a small heap that has every kind of edge, and TEXT as a label, a handle's label and a
 * name. */
#include "support/require.h"

#include <gengc/gc.h>
#include <string.h>

typedef struct {
    void *borrowed;
    char *inside;
    void **rows[2];
} record;
GC_TYPE(record, inside, rows);

static void *object(const char *label, void *parent) {
    return gc_label(gc_calloc(1, 32, parent, NULL), label);
}

static void do_nothing(void *dead) {
    (void)dead;
}

__attribute__((noinline)) void exported_site(void);

void exported_site(void) {
    require(gc_malloc(64, GC_ROOT, NULL) != NULL);
}

__attribute__((noinline)) static void private_site(void) {
    require(gc_malloc(128, GC_ROOT, NULL) != NULL); /* the private site */
}

static void build(const char *text) {
    gc_set_finalizer(object("finalizable", NULL), do_nothing);
    gc_scope_clear();
    gc_collect();

    void *const cache = object("cache", GC_ROOT);
    void *const key = object("key", cache);
    gc_set_external(object("texture", cache), 1000000);
    gc_link(key, NULL, cache);
    object(text, GC_ROOT);
    gc_ephemerons *const table = gc_ephemerons_new(GC_ROOT);
    gc_ephemerons_put(table, key, object("value", NULL));
    void *const dead = object("dead", NULL);
    gc_ephemerons_put(table, dead, cache);
    gc_weak_ref_new(dead, GC_ROOT);
    gc_weak_map_put(gc_weak_map_new(GC_ROOT), "k", 1, key);
    gc_link(gc_weak_table(GC_ROOT), NULL, cache);
    record *const typed = gc_make(record);
    gc_link(GC_ROOT, NULL, typed);
    typed->borrowed = cache;
    gc_store(typed, inside, (char *)key + 9);
    gc_store(typed, rows[1], gc_label(gc_array(void *, 100), "row"));
    gc_assign(&typed->rows[1][99], cache);
    gc_scope_clear();
    gc_enter();
    object("local", NULL);
    exported_site();
    private_site();
}

/* Two heaps share the name, and two have none. */
static gc_error write_metrics(const char *text) {
    char options[256] = "name=\"";
    size_t length = strlen(options);
    for (; *text && length < sizeof options - 4; text++) {
        if (*text == '"' || *text == '\\') {
            options[length++] = '\\';
        }
        options[length++] = *text;
    }
    options[length] = '"';
    gc_heap *const heaps[] = {gc_heap_new(options), gc_heap_new(options), gc_heap_new(NULL)};
    const gc_error error = gc_write_metrics(stdout);
    for (size_t i = 0; i < 3; i++) {
        require(heaps[i] != NULL);
        gc_heap_free(heaps[i]);
    }
    return error;
}

int main(int count, char **words) {
    require(count == 3 && gc_init() == GC_OK);
    require(gc_configure("labels=on,auto=off,finalizers=manual") == GC_OK);
    build(words[2]);
    gc_enter();
    gc_handle *const handle = gc_hold(object("held", NULL), words[2]);
    gc_leave();
    gc_error error = GC_OK;
    if (strcmp(words[1], "metrics") == 0) {
        error = write_metrics(words[2]);
    } else if (strcmp(words[1], "census") == 0) {
        error = gc_census(stdout);
    } else {
        error = gc_snapshot(stdout, strcmp(words[1], "dot") == 0 ? GC_SNAPSHOT_DOT : GC_SNAPSHOT_CHROME);
    }
    gc_release(handle);
    gc_exit();
    return (int)error;
}
