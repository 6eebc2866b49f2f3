/* A program for version 0.1.0, which uses every function, macro, option and metric that it had. */
#include "support/require.h"

#include <gengc/gc.h>
#include <string.h>

_Static_assert(GENGC_VERSION_MAJOR == 0 && GENGC_VERSION_MINOR == 1, "this needs the released header");

typedef struct item {
    struct item *next;
} item;

static gc_error last_error;
static size_t finalized;

static void note_error(gc_error error, const char *message, void *context) {
    (void)message;
    *(gc_error *)context = error;
}

static void count_finalized(void *object) {
    (void)object;
    finalized++;
}

static void objects(void) {
    GC_SCOPE;
    item *const first = gc_calloc(1, sizeof(item), NULL, NULL);
    gc_enter();
    gc_store(first, next, gc_new(item));
    char *text = gc_strdup("some text", first);
    gc_leave();
    text = gc_realloc(text, 100000, NULL);
    const item *const copy = gc_clone(first, sizeof(item));
    require(gc_link(first, text, NULL) == GC_OK && gc_set_external(text, 1000) == GC_OK);
    gc_store(first, next, NULL);
    gc_collect_minor();
    require(gc_is_old(first) && gc_age(first) == 1 && gc_owns(copy->next));
    require(gc_size(text) >= 100000 && strcmp(text, "some text") == 0 && gc_stats().external_bytes == 1000);
    require(gc_link(GC_ROOT, NULL, text + 1) == GC_ERR_POINTER && last_error == GC_ERR_POINTER);
    require(gc_strerror(last_error)[0] != '\0');
    last_error = GC_OK;
}

static void scopes(void) {
    gc_enter();
    gc_enter();
    void *const escaped = gc_escape(gc_new(item));
    void *const handed = gc_new(item);
    void *const dropped = gc_new(item);
    (gc_leave)(handed, NULL);
    gc_collect();
    require(gc_owns(escaped) && gc_owns(handed) && !gc_owns(dropped));
    gc_scope_clear();
    gc_keep(handed);
    gc_collect();
    require(gc_owns(handed) && !gc_owns(escaped));
    gc_unwind(0);
    require(gc_depth() == 0);
}

static void weak_containers(void) {
    GC_SCOPE;
    struct gc_weak_table *const set = gc_weak_table(NULL);
    gc_weak_map *const map = gc_weak_map_new(NULL);
    gc_ephemerons *const table = gc_ephemerons_new(NULL);
    gc_enter();
    void *const key = gc_malloc(8, set, NULL);
    gc_keep(key);
    void *const value = gc_malloc(8, NULL, count_finalized);
    require(gc_set_finalizer(key, count_finalized) == GC_OK);
    gc_weak_ref *const ref = gc_weak_ref_new(key, NULL);
    require(gc_weak_map_put(map, "key", 3, key) == GC_OK && gc_ephemerons_put(table, key, value) == GC_OK);
    require(gc_weak_next(set, &(int){0}) == key && gc_weak_ref_get(ref) == key);
    require(gc_weak_map_get(map, "key", 3) == key &&
            gc_weak_map_next(map, &(uint64_t){0}, NULL, NULL) == key);
    require(gc_ephemerons_get(table, key) == value &&
            gc_ephemerons_next(table, &(uint64_t){0}, NULL) == value);
    gc_leave(ref);
    gc_collect();
    gc_collect();
    require(finalized == 2 && gc_run_finalizers(0) == 0 && !gc_weak_ref_get(ref));
    require(gc_weak_map_count(map) == 0 && gc_ephemerons_count(table) == 0);
}

static void heaps_and_stacks(void) {
    gc_heap *const other = gc_heap_new("tenure=2");
    gc_heap *const own = gc_heap_use(other);
    gc_set_context(&finalized);
    gc_stack *const stack = gc_stack_new();
    require(gc_heap_current() == other && gc_context() == &finalized && gc_stack_use(stack) == NULL);
    gc_handle *const handle = gc_hold(gc_new(item), "held");
    gc_stack_free(stack);
    gc_collect();
    require(gc_owns(gc_handle_get(handle)));
    gc_release(handle);
    gc_heap_use(own);
    gc_heap_free(other);
}

/* The text is what 0.1.0 printed for its defaults, and the numbers are those of its header. */
static void options(void) {
    require(gc_configure(
                "mode=generational,auto=on,minor=auto,major=50%,tenure=1,early_free=on,max_pause=1ms,"
                "cycle=200%,stepmul=100,stepsize=16,soft_limit=off,hard_limit=off,idle=10s,"
                "finalizers=auto,misuse=report,labels=off,verify=off,stress=off,log=off,name=\"\"") == GC_OK);
    const int64_t values[GC_OPT_LOG + 1] = {
        [GC_OPT_AUTO] = 1,           [GC_OPT_MAJOR_PERCENT] = 50,  [GC_OPT_TENURE] = 1,
        [GC_OPT_EARLY_FREE] = 1,     [GC_OPT_MAX_PAUSE_US] = 1000, [GC_OPT_CYCLE_PERCENT] = 200,
        [GC_OPT_STEPMUL] = 100,      [GC_OPT_STEPSIZE] = 16,       [GC_OPT_IDLE_MS] = 10000,
        [GC_OPT_AUTO_FINALIZERS] = 1};
    for (gc_option option = GC_OPT_MODE; option <= GC_OPT_LOG; option++) {
        require(gc_get_option(option) == values[option]);
    }
    char text[1000];
    require(gc_set_option(GC_OPT_LABELS, 1) == GC_OK && gc_options_text(text, sizeof text) < sizeof text);
    require(strstr(text, ",labels=on,") != NULL);
}

/* The library's struct has grown since, and must not be written past the end of this one. */
static void statistics(void) {
    struct {
        gc_statistics counters;
        uint64_t after;
    } guarded = {.after = 1};
    gc_collect();
    const uint64_t majors = gc_stats().majors;
    gc_malloc(100, GC_ROOT, NULL);
    gc_request_major();
    require(gc_timeout() == 0);
    while (gc_step(0)) {
    }
    gc_stats_sized(&guarded.counters, sizeof guarded.counters);
    require(guarded.after == 1 && guarded.counters.majors == majors + 1 && guarded.counters.old_objects == 1);
    require(guarded.counters.bytes >= 100 &&
            guarded.counters.pause_max_ns <= guarded.counters.pause_total_ns);
}

static void reports(void) {
    static const char *const expected[] = {"\ngengc_objects{",
                                           "\ngengc_object_bytes{",
                                           "\ngengc_young_objects{",
                                           "\ngengc_old_objects{",
                                           "\ngengc_committed_bytes{",
                                           "\ngengc_external_bytes{",
                                           "\ngengc_minors_total{",
                                           "\ngengc_majors_total{",
                                           "\ngengc_major_active{",
                                           "\ngengc_minor_work_total{",
                                           "\ngengc_major_work_total{",
                                           "\ngengc_promoted_objects_total{",
                                           "\ngengc_early_freed_objects_total{",
                                           "\ngengc_early_free_work_total{",
                                           "\ngengc_pending_finalizers{",
                                           "\ngengc_scope_entries{",
                                           "\ngengc_pause_max_seconds{",
                                           "\ngengc_pause_seconds_bucket{",
                                           "\ngengc_pause_seconds_sum{",
                                           "\ngengc_pause_seconds_count{",
                                           "a-label",
                                           "digraph",
                                           "\"snapshot\""};
    char *text = NULL;
    size_t length = 0;
    FILE *const out = open_memstream(&text, &length);
    const void *const named = gc_label(gc_malloc(8, GC_ROOT, NULL), "a-label");
    require(gc_write_metrics(out) == GC_OK && gc_why(named, out) == GC_OK && gc_census(out) == GC_OK);
    require(gc_snapshot(out, GC_SNAPSHOT_CHROME) == GC_OK && gc_snapshot(out, GC_SNAPSHOT_DOT) == GC_OK);
    require(fclose(out) == 0);
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
        require_at(strstr(text, expected[i]) != NULL, expected[i], __FILE__, __LINE__);
    }
    free(text);
    gc_dryrun();
}

int main(void) {
    gc_on_error(note_error, &last_error);
    require(gc_init() == GC_OK && strncmp(gc_version(), "0.", 2) == 0);
    objects();
    scopes();
    weak_containers();
    heaps_and_stacks();
    options();
    statistics();
    reports();
    gc_freeze();
    gc_trim();
    require(gc_verify() == 0 && last_error == GC_OK);
    gc_exit();
    require(gc_init_with("mode=incremental") == GC_OK && gc_is_old(gc_new(item)));
    gc_exit();
}
