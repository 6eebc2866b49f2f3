#include "errands.h"

#include "cases.h"
#include "support/process.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct pair {
    struct pair *left;
    struct pair *right;
} pair;

static FILE *sink;
static atomic_int callbacks;

static void call_back(void) {
    pthread_testcancel();
    callbacks++;
}

static void on_object(void *object) {
    (void)object;
    call_back();
}

static void on_collection(const gc_collection *what, void *context) {
    (void)what, (void)context;
    call_back();
}

static void on_pressure(size_t excess, void *context) {
    (void)excess, (void)context;
    call_back();
}

static void on_error(gc_error error, const char *message, void *context) {
    (void)error, (void)message, (void)context;
    call_back();
}

static bool is_shared(void) {
    return gc_get_option(GC_OPT_SHARED) == 1;
}

static void use_objects(void) {
    GC_SCOPE;
    pair *const first = gc_new(pair);
    pair *const second = gc_aligned_alloc(4096, sizeof *second, NULL, NULL);
    memset(second, 0, sizeof *second);
    pair *local = NULL;
    gc_assign(&local, first);
    gc_store(first, left, second);
    gc_copy(&second->left, &first->left, 2);
    require(gc_exchange(first, &first->right, second) == NULL && gc_load(&first->right) == second);
    require(gc_compare_exchange(first, &first->right, second, NULL) == 1);
    require(gc_link(GC_ROOT, NULL, gc_label(gc_strdup("text", NULL), "text")) == GC_OK);
    require(gc_size(gc_clone(first, sizeof *first)) >= sizeof *first && gc_base(&first->right) == first);
    require(gc_set_external(first, MIB) == GC_OK);

    gc_handle *const handle = gc_hold(first, "handle");
    gc_stack *const stack = gc_stack_new();
    gc_stack_use(stack);
    require(gc_keep(gc_handle_get(handle)) == first);
    gc_scope_clear();
    gc_stack_free(stack);
    gc_release(handle);

    gc_slot slot = {0};
    require(gc_slot_new(&slot, 64, &(gc_slot_type){.alignment = 16, .label = "slot"}) != NULL);
    gc_slot_clear(&slot);
    gc_collect();
    require(gc_is_old(first) && gc_age(first) > 0);
    gc_assign(&local, NULL);
}

static void use_large_objects(void) {
    for (size_t size = 16 * KIB; size <= 16 * MIB; size *= 4) {
        for (int round = 0; round < 3; round++) {
            gc_enter();
            char *bytes = gc_calloc(1, size, NULL, NULL);
            require(bytes && bytes[0] == 0 && bytes[size - 1] == 0);
            bytes[0] = bytes[size - 1] = 1;
            bytes = gc_realloc(bytes, 3 * size, NULL);
            require(bytes && bytes[size - 1] == 1);
            bytes = gc_realloc(bytes, size / 2, NULL);
            require(bytes && bytes[0] == 1);
            gc_leave();
            gc_collect();
        }
    }
    require(gc_configure("huge_pages=on") == GC_OK && gc_malloc(5 * MIB, NULL, NULL));
    gc_trim();
}

static void use_weak_containers(void) {
    GC_SCOPE;
    char *const target = gc_strdup("target", NULL);
    gc_weak_map *const map = gc_weak_map_new(NULL);
    gc_ephemerons *const table = gc_ephemerons_new(NULL);
    struct gc_weak_table *const set = gc_weak_table(NULL);
    gc_weak_ref *const ref = gc_weak_ref_new(target, NULL);
    require(gc_weak_map_put(map, "key", 3, target) == GC_OK && gc_link(set, NULL, target) == GC_OK);
    require(gc_ephemerons_put(table, target, ref) == GC_OK);
    gc_collect();
    require(gc_weak_map_get(map, "key", 3) == target && gc_weak_next(set, NULL) == target);
    require(gc_weak_ref_get(gc_ephemerons_get(table, target)) == target);
}

static void collect_with_log(void) {
    require(gc_configure("log=on") == GC_OK);
    churn();
    gc_collect_minor();
    gc_request_major();
    while (gc_timeout() == 0 && gc_step(100)) {
    }
    gc_collect();
    gc_freeze();
    require(gc_stats().majors >= 2);
}

static void collect_with_handler(void) {
    gc_on_collection(on_collection, NULL);
    churn();
    gc_collect();
    require(callbacks > 1);
}

static void drop_finalizable(void) {
    gc_enter();
    require(gc_set_destructor(gc_malloc(16, NULL, on_object), on_object) == GC_OK);
    gc_leave();
}

static void run_finalizers(void) {
    drop_finalizable();
    gc_collect();
    gc_collect();
    require(callbacks == 2);

    require(gc_configure("finalizers=manual") == GC_OK);
    drop_finalizable();
    gc_collect();
    require(gc_run_finalizers(0) == 1);
    drop_finalizable();
    gc_collect();
    require(gc_configure("finalizers=auto") == GC_OK);
    gc_step(0);
    drop_finalizable();
    churn();
    /* This one is left for gc_exit. */
    require(gc_set_destructor(gc_malloc(16, GC_ROOT, on_object), on_object) == GC_OK);
}

static void meet_limits(void) {
    require(gc_configure("soft_limit=70%,hard_limit=90%") == GC_OK);
    gc_heap *const other = gc_heap_new("soft_limit=50%");
    require(other != NULL);
    gc_heap_free(other);

    require(gc_configure("soft_limit=2M,hard_limit=16M") == GC_OK);
    gc_on_pressure(on_pressure, NULL);
    while (gc_malloc(100 * KIB, GC_ROOT, NULL)) {
    }
    while (callbacks == 0) {
        gc_collect();
    }
}

static void make_mistakes(void) {
    char stranger = 0;
    require(gc_link(GC_ROOT, NULL, &stranger) == GC_ERR_POINTER);
    require(gc_configure("tenure=99") == GC_ERR_OPTION && gc_heap_new("no_such_option=1") == NULL);
    require(gc_init() == GC_ERR_STATE && gc_census(NULL) == GC_ERR_POINTER);
    gc_leave();
    pair *const parent = gc_new(pair);
    pair *const never_linked = gc_new(pair);
    gc_collect();
    gc_link(parent, never_linked, NULL);
    gc_collect();
}

static void make_mistakes_with_handler(void) {
    gc_on_error(on_error, NULL);
    make_mistakes();
    gc_on_error(NULL, NULL);
    require(callbacks >= 6);
}

static void miss_a_link(void) {
    require(gc_configure("verify=strict,stress=on") == GC_OK);
    pair *const parent = gc_calloc(1, sizeof *parent, GC_ROOT, NULL);
    gc_enter();
    parent->left = gc_calloc(1, sizeof *parent, NULL, NULL);
    gc_leave();
    require(gc_verify() > 0);
    gc_collect();
    parent->left = NULL;
}

static void write_reports(void) {
    require(gc_configure("labels=on") == GC_OK);
    const char *const text = gc_strdup("text", GC_ROOT);
    require(gc_census(sink) == GC_OK && gc_why(text, sink) == GC_OK && gc_write_metrics(sink) == GC_OK);
    require(gc_snapshot(sink, GC_SNAPSHOT_CHROME) == GC_OK && gc_snapshot(sink, GC_SNAPSHOT_DOT) == GC_OK);
    gc_dryrun();
    char options[1024];
    require(gc_options_text(options, sizeof options) < sizeof options);
}

static void write_profile(void) {
    require(gc_configure("sample=64K") == GC_OK);
    churn();
    require(gc_write_profile(sink) == GC_OK);
}

static void switch_background(void) {
    for (int round = 0; round < 3; round++) {
        require(gc_set_option(GC_OPT_BACKGROUND, 1) == GC_OK);
        gc_collect();
        require(gc_set_option(GC_OPT_BACKGROUND, 0) == GC_OK);
    }
    gc_heap *const other = gc_heap_new("background=on");
    require(other != NULL);
    gc_heap_free(other);
}

static void *work_in(void *heap) {
    if (heap) {
        gc_heap_use(heap);
    } else {
        require(gc_init() == GC_OK);
    }
    use_objects();
    churn();
    return NULL;
}

static void use_threads(void) {
    gc_heap *const heap = is_shared() ? gc_heap_current() : NULL;
    const pthread_t threads[] = {start_thread(work_in, heap), start_thread(work_in, heap)};
    churn();
    gc_collect();
    int state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    for (size_t i = 0; i < LENGTH(threads); i++) {
        join_thread(threads[i]);
    }
    pthread_setcancelstate(state, &state);
}

static void use_fork(void) {
    enum { FINISHED = 42 };
    use_objects();
    const pid_t child = fork();
    if (child == 0) {
        churn();
        gc_collect();
        exit_heap();
        _exit(FINISHED);
    }
    int state = 0;
    int status = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    require(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == FINISHED);
    pthread_setcancelstate(state, &state);
}

#define ERRAND(function)                                                                                     \
    { #function, function }

const errand errands[] = {
    ERRAND(use_objects),       ERRAND(use_large_objects),    ERRAND(use_weak_containers),
    ERRAND(collect_with_log),  ERRAND(collect_with_handler), ERRAND(run_finalizers),
    ERRAND(meet_limits),       ERRAND(make_mistakes),        ERRAND(make_mistakes_with_handler),
    ERRAND(miss_a_link),       ERRAND(write_reports),        ERRAND(write_profile),
    ERRAND(switch_background), ERRAND(use_threads),          ERRAND(use_fork),
};
const size_t errand_count = LENGTH(errands);

void errands_prepare(void) {
    sink = fopen("/dev/null", "w");
    require(sink != NULL);
}

void errand_run(const errand *chosen, const char *options) {
    callbacks = 0;
    require(gc_init_with(options) == GC_OK);
    chosen->run();
    exit_heap();
}
