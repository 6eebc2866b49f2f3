/* An object outlives the module that declared its type. */
#include "support/require.h"

#include <dlfcn.h>
#include <gengc/gc.h>
#include <string.h>

static void **wrap_in_module(void *child) {
    void *const module = dlopen(MODULE_PATH, RTLD_NOW);
    require(module != NULL);
    void *(*wrap)(void *) = NULL;
    *(void **)&wrap = dlsym(module, "wrap");
    void **const parcel = (void **)wrap(child);
    require(dlclose(module) == 0 && dlopen(MODULE_PATH, RTLD_NOW | RTLD_NOLOAD) == NULL);
    return parcel;
}

static void require_objects(uint64_t count) {
    gc_collect();
    require(gc_verify() == 0 && gc_stats().objects == count);
}

static void require_names_in_snapshot(void) {
    char *text = NULL;
    size_t length = 0;
    FILE *const out = open_memstream(&text, &length);
    require(gc_snapshot(out, GC_SNAPSHOT_CHROME) == GC_OK && fclose(out) == 0);
    require(strstr(text, "\"parcel\"") != NULL && strstr(text, "\"child\"") != NULL);
    free(text);
}

int main(void) {
    require(gc_init_with("labels=on,misuse=abort") == GC_OK);
    void **const outer = wrap_in_module((void *)wrap_in_module(gc_strdup("text", NULL)));
    gc_scope_reset(outer);
    require_names_in_snapshot();
    require_objects(3);
    gc_assign(outer, gc_clone(*outer, 100));
    gc_scope_reset(outer);
    require_objects(3);
    gc_scope_clear();
    require_objects(0);
    gc_exit();
    return 0;
}
