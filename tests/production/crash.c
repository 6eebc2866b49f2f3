/* Builds a heap with every kind of hold, and crashes with some changes still in the link cache and the
 * store buffer. */
#include "support/require.h"

#include <gengc/gc.h>

typedef struct {
    char *name;
} user;

typedef struct {
    user *first, *second;
} couple;

typedef struct {
    user *borrowed;
    char *tagged;
    const char *texts[3];
    void **table;
} record;
GC_TYPE(record, tagged, texts, table);

enum { MANY = 20000 };

/* For the debugger. */
void *volatile subject, *volatile wide, *volatile buffer, *volatile gone, *volatile typed;
static void *global;

static void *named(const char *name, size_t size, void *parent) {
    return gc_label(gc_calloc(1, size, parent, NULL), name);
}

static void *parent_of_many(const char *name, size_t children) {
    void *const parent = named(name, 32, GC_ROOT);
    for (size_t i = 0; i < children; i++) {
        named("filler", 16, parent);
    }
    return parent;
}

__attribute__((noinline)) static void make_unnamed(void) {
    require(gc_malloc(700, GC_ROOT, NULL) != NULL);
}

int main(void) {
    require(gc_init_with("labels=on,name='main\033[2J'") == GC_OK);
    gc_enter();
    user *const ada = subject = gc_new(user);
    ada->name = named("name", 16, ada);
    buffer = named("buffer", 100000, ada);
    gone = named("gone", 16, ada);
    wide = parent_of_many("wide", MANY);
    void *const former = named("former", 16, GC_ROOT);
    void *const late = named("late", 16, GC_ROOT);
    couple *const stored = named("stored", 16, GC_ROOT);
    record *const entry = typed = gc_make(record);
    gc_link(GC_ROOT, NULL, entry);
    entry->borrowed = ada;
    gc_store(entry, texts[0], "a literal");
    gc_store(entry, table, gc_array(void *, 200));
    gc_assign(&entry->table[7], ada);
    void *const parents[] = {
        parent_of_many("array", 10), parent_of_many("set", 100), wide, wide, former, GC_ROOT};
    for (size_t i = 0; i < sizeof parents / sizeof *parents; i++) {
        gc_link(parents[i], NULL, ada);
    }
    make_unnamed();
    gc_link(ada, gone, NULL);
    gc_leave();
    gc_collect();

    gc_hold(ada, "a label too long for the handle");
    gc_release(gc_hold(ada, "released"));
    /* A second holder makes the array leave an heir. */
    gc_link(GC_ROOT, NULL, entry->table);
    gc_store(entry, table, gc_realloc((void *)entry->table, 4096, NULL));
    gc_assign(&global, subject);
    gc_enter();
    gc_link(former, ada, NULL);
    gc_leave();
    /* So many changes have the heap lend its store buffer. */
    for (size_t i = 0; i < 1000; i++) {
        gc_link(late, i % 2 ? former : NULL, i % 2 ? NULL : former);
    }
    gc_enter();
    gc_enter();
    gc_link(late, NULL, ada);
    named("newest", 16, NULL);
    gc_store(stored, first, ada);
    gc_store(stored, second, ada);
    gc_store(stored, second, NULL);
    gc_store(entry, tagged, (char *)ada + 1);
    gc_store(entry, texts[2], ada->name + 9);
    abort();
}
