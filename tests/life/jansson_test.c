/* Jansson on gc_malloc, with a free that does nothing, against Jansson on malloc. */
#include "support/heap_test.h"

#include <glob.h>
#include <jansson.h>
#include <stdlib.h>

static void *allocate_in_scope(size_t size) {
    return gc_malloc(size, NULL, NULL);
}

static void leave_to_the_collector(void *object) {
    (void)object;
}

/* Returns the document as compact text, from the allocator that is in force. */
static char *parse_and_print(const char *path) {
    json_error_t error;
    json_t *document = json_load_file(path, 0, &error);
    cr_assert(document != NULL, "%s: %s", path, error.text);
    char *text = json_dumps(document, JSON_COMPACT | JSON_SORT_KEYS);
    json_decref(document);
    return text;
}

static void serve_file(const char *path) {
    json_set_alloc_funcs(malloc, free);
    char *expected = parse_and_print(path);
    json_set_alloc_funcs(allocate_in_scope, leave_to_the_collector);
    gc_enter();
    cr_assert_str_eq(parse_and_print(path), expected, "%s differs", path);
    gc_leave();
    free(expected);
}

/* Returns the peak of committed memory. */
static uint64_t serve_every_file(size_t rounds) {
    glob_t files;
    cr_assert(glob(ISO_CODES_JSON "/iso_*.json", 0, NULL, &files) == 0);
    uint64_t peak = 0;
    for (size_t i = 0; i < rounds * files.gl_pathc; i++) {
        serve_file(files.gl_pathv[i % files.gl_pathc]);
        peak = gc_stats().committed_bytes > peak ? gc_stats().committed_bytes : peak;
    }
    globfree(&files);
    return peak;
}

static void assert_results_match_and_memory_is_flat(void) {
    const uint64_t first_peak = serve_every_file(3);
    assert_at_most(serve_every_file(6), first_peak + first_peak / 2);
    assert_at_most(first_peak, 64 * MIB);
    gc_collect();
    assert_equal(object_count(), 0);
}

HeapTest(jansson, in_generational_mode, "") {
    assert_results_match_and_memory_is_flat();
}

HeapTest(jansson, in_incremental_mode, "mode=incremental") {
    assert_results_match_and_memory_is_flat();
}
