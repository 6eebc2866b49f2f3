/* Nothing that can block runs under a lock of the library's. In each case the main thread blocks inside a
 * call, on something that another thread gives up only after it has used the heap. */
#include "cases.h"
#include "support/process.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static gc_heap *heap;
static sem_t is_holding;
static atomic_bool is_calling;

static void start(const char *variant, const char *more_options) {
    require(gc_init_with(variant) == GC_OK && gc_configure(more_options) == GC_OK);
    require(sem_init(&is_holding, 0, 0) == 0);
    heap = gc_heap_current();
}

static void take_the_lock_of_the_heap(void) {
    gc_heap_use(heap);
    GC_SCOPE;
    gc_release(gc_hold(gc_new(int), NULL));
    require(gc_stats().threads > 0);
}

/* For the thread that holds what the main thread will need. */
static void let_main_block(void) {
    sem_post(&is_holding);
    while (!is_calling) {
        sched_yield();
    }
    await_sleep_of(getpid());
}

static void call_beside(void *(*holder)(void *), void (*call)(void)) {
    is_calling = false;
    const pthread_t thread = start_thread(holder, NULL);
    await(&is_holding);
    is_calling = true;
    call();
    join_thread(thread);
}

/* ---- The loader's lock, which finding the name of an allocation site takes ---- */

void while_loading(void) {
    let_main_block();
    take_the_lock_of_the_heap();
}

static void *load_module(void *unused) {
    require(dlopen(MODULE, RTLD_NOW) != NULL);
    return unused;
}

__attribute__((noinline)) void **site_with_a_name(void *parent) {
    void **const object = gc_calloc(1, sizeof *object, parent, NULL);
    require(object != NULL);
    return object;
}

static void **subject;

static void call_while_loading(void (*call)(void)) {
    call_beside(load_module, call);
    require(has_printed("site_with_a_name+0x"));
}

static void census(void) {
    require(gc_census(stdout) == GC_OK);
}

static void why(void) {
    require(gc_why(subject, stdout) == GC_OK);
}

static void chrome_snapshot(void) {
    require(gc_snapshot(stdout, GC_SNAPSHOT_CHROME) == GC_OK);
}

static void dot_snapshot(void) {
    require(gc_snapshot(stdout, GC_SNAPSHOT_DOT) == GC_OK);
}

static void metrics(void) {
    require(gc_write_metrics(stdout) == GC_OK);
}

static void profile(void) {
    require(gc_write_profile(stdout) == GC_OK);
}

static void verify(void) {
    require(gc_verify() > 0);
}

static void allocate_until_a_minor(void) {
    for (const uint64_t before = gc_stats().minors; gc_stats().minors == before;) {
        GC_SCOPE;
        require(gc_malloc(1000, NULL, NULL) != NULL);
    }
}

static void allocate_until_a_major(void) {
    const uint64_t before = gc_stats().majors;
    gc_request_major();
    while (gc_stats().majors == before) {
        allocate_until_a_minor();
    }
}

static void (*call_named(const char *name))(void) {
    static const struct {
        const char *name;
        void (*call)(void);
    } calls[] = {
        {"census", census},          {"why", why},
        {"chrome", chrome_snapshot}, {"dot", dot_snapshot},
        {"dryrun", gc_dryrun},       {"metrics", metrics},
        {"profile", profile},        {"gc_verify", verify},
        {"gc_collect", gc_collect},  {"allocation", allocate_until_a_major},
    };
    for (size_t i = 0; i < LENGTH(calls); i++) {
        if (strcmp(calls[i].name, name) == 0) {
            return calls[i].call;
        }
    }
    abort();
}

static void make_subject_and_garbage(void) {
    GC_SCOPE;
    subject = site_with_a_name(GC_ROOT);
    site_with_a_name(NULL);
}

CASE(dlopen_beside_a_report, "census", "why", "chrome", "dot", "dryrun") {
    start("shared=on", "labels=on,auto=off");
    make_subject_and_garbage();
    call_while_loading(call_named(variant));
    exit_heap();
}

static void miss_a_link(void) {
    gc_enter();
    subject = site_with_a_name(GC_ROOT);
    *subject = site_with_a_name(NULL);
    gc_collect();
    gc_leave();
}

CASE(dlopen_beside_a_missed_link, "gc_verify", "gc_collect", "allocation") {
    start("shared=on", "verify=on,early_free=off");
    miss_a_link();
    call_while_loading(call_named(variant));
    require(has_printed("missed link"));
}

CASE(dlopen_beside_a_pointer_with_no_link, "gc_verify", "gc_collect") {
    start("shared=on", "verify=strict");
    subject = site_with_a_name(GC_ROOT);
    *subject = site_with_a_name(GC_ROOT);
    call_while_loading(call_named(variant));
}

/* ---- The lock of stderr ---- */

static void *allocate_with_stderr_locked(void *unused) {
    flockfile(stderr);
    let_main_block();
    take_the_lock_of_the_heap();
    churn();
    funlockfile(stderr);
    return unused;
}

CASE(stderr_is_locked_beside_the_log, SHARED_HEAPS) {
    start(variant, "log=on");
    call_beside(allocate_with_stderr_locked, gc_collect);
    call_beside(allocate_with_stderr_locked, churn);
    exit_heap();
    require(has_printed("(gc_collect)") && has_printed("gengc: minor"));
}

static void print_collection(const gc_collection *what, void *context) {
    (void)context;
    fprintf(stderr, "handled a %s\n", what->is_major ? "major" : "minor");
}

CASE(stderr_is_locked_beside_a_handler_that_prints, SHARED_HEAPS) {
    start(variant, "");
    gc_on_collection(print_collection, NULL);
    call_beside(allocate_with_stderr_locked, gc_collect);
    call_beside(allocate_with_stderr_locked, churn);
    exit_heap();
    require(has_printed("handled a major") && has_printed("handled a minor"));
}

static void make_a_mistake(void) {
    require(gc_hold(&heap, NULL) == NULL);
}

CASE(stderr_is_locked_beside_an_error, SHARED_HEAPS) {
    start(variant, "");
    call_beside(allocate_with_stderr_locked, make_a_mistake);
    require(has_printed("gc_hold"));
    exit_heap();
}

static sem_t is_handling;

static void announce_and_print(const gc_collection *what, void *context) {
    sem_post(&is_handling);
    print_collection(what, context);
}

static void *join_other_heap_with_stderr_locked(void *other_heap) {
    flockfile(stderr);
    let_main_block();
    gc_heap_use(other_heap);
    funlockfile(stderr);
    return NULL;
}

/* gc_exit waits for the library's thread, which waits for stderr. */
CASE(stderr_is_locked_beside_the_end_of_a_heap, "background=on") {
    start(variant, "");
    require(sem_init(&is_handling, 0, 0) == 0);
    const pthread_t thread = start_thread(join_other_heap_with_stderr_locked, gc_heap_new("shared=on"));
    await(&is_holding);
    gc_on_collection(announce_and_print, NULL);
    gc_request_major();
    await(&is_handling);
    is_calling = true;
    gc_exit();
    join_thread(thread);
}

/* ---- A stream that waits for its reader ---- */

static size_t bytes_read;

static void *read_and_use_heap(void *pipe_end) {
    char bytes[4096];
    for (ssize_t got; (got = read(*(int *)pipe_end, bytes, sizeof bytes)) > 0;) {
        bytes_read += (size_t)got;
        take_the_lock_of_the_heap();
    }
    return NULL;
}

CASE(stream_is_a_pipe_whose_reader_uses_the_heap, SHARED_HEAPS) {
    enum { OBJECTS = 20000 };
    start(variant, "labels=on");
    for (int i = 0; i < OBJECTS; i++) {
        site_with_a_name(GC_ROOT);
    }
    int ends[2];
    require(pipe(ends) == 0);
    const pthread_t reader = start_thread(read_and_use_heap, &ends[0]);
    FILE *const out = fdopen(ends[1], "w");
    require(gc_snapshot(out, GC_SNAPSHOT_CHROME) == GC_OK && gc_snapshot(out, GC_SNAPSHOT_DOT) == GC_OK);
    require(fclose(out) == 0);
    join_thread(reader);
    require(bytes_read > 20 * OBJECTS);
    exit_heap();
}

static void *use_heap(void *unused) {
    take_the_lock_of_the_heap();
    return unused;
}

static ssize_t write_once_a_thread_has_used_the_heap(void *cookie, const char *bytes, size_t size) {
    (void)cookie, (void)bytes;
    join_thread(start_thread(use_heap, NULL));
    bytes_read += size;
    return (ssize_t)size;
}

CASE(stream_waits_for_the_heap_at_every_write, "census", "why", "chrome", "dot", "dryrun", "metrics",
     "profile") {
    start("shared=on", "labels=on,sample=1,auto=off");
    make_subject_and_garbage();
    stdout = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_once_a_thread_has_used_the_heap});
    require(stdout && setvbuf(stdout, NULL, _IOLBF, 0) == 0);
    call_named(variant)();
    require(bytes_read > 0);
    exit_heap();
}

/* ---- A lock of the program's, which its error handler takes ---- */

static pthread_mutex_t program_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int handlers_entered;

static void report_under_lock(gc_error error, const char *message, void *context) {
    (void)message, (void)context;
    require(error == GC_ERR_VERIFY);
    handlers_entered++;
    require(pthread_mutex_lock(&program_lock) == 0 && pthread_mutex_unlock(&program_lock) == 0);
}

static void *join_heap_and_end(void *unused) {
    gc_heap_use(heap);
    return unused;
}

static bool ends_before_a_report(pthread_t thread) {
    while (handlers_entered == 0) {
        if (pthread_tryjoin_np(thread, NULL) == 0) {
            return true;
        }
        sched_yield();
    }
    return false;
}

/* A thread does a share of the collector's work as it ends. One of these starts the major, and so reports. */
CASE(error_handler_waits_for_a_lock_while_its_thread_ends, "shared=on") {
    start(variant, "verify=on,early_free=off");
    miss_a_link();
    gc_request_major();
    gc_on_error(report_under_lock, NULL);

    require(pthread_mutex_lock(&program_lock) == 0);
    pthread_t ending;
    do {
        ending = start_thread(join_heap_and_end, NULL);
    } while (ends_before_a_report(ending));
    *subject = NULL;
    gc_heap_free(gc_heap_new("shared=on"));
    join_thread(start_thread(use_heap, NULL));
    require(pthread_mutex_unlock(&program_lock) == 0);

    join_thread(ending);
    gc_collect();
    require(handlers_entered == 1);
    exit_heap();
}

/* ---- What the handler of collections can still rely on ---- */

static atomic_int handlers_running;
static _Atomic uint64_t majors_handled;

static void count_alone(const gc_collection *what, void *context) {
    (void)context;
    require(++handlers_running == 1);
    usleep(100);
    majors_handled += what->is_major != 0;
    handlers_running--;
}

static void *collect_often(void *unused) {
    gc_heap_use(heap);
    for (int round = 0; round < 50; round++) {
        allocate_until_a_minor();
        const uint64_t majors_before = gc_stats().majors;
        gc_collect();
        require(majors_handled > majors_before);
    }
    return unused;
}

CASE(collection_handler_runs_alone_and_before_gc_collect_returns, SHARED_HEAPS) {
    start(variant, "");
    gc_on_collection(count_alone, NULL);
    const pthread_t threads[] = {start_thread(collect_often, NULL), start_thread(collect_often, NULL)};
    collect_often(NULL);
    for (size_t i = 0; i < LENGTH(threads); i++) {
        join_thread(threads[i]);
    }
    exit_heap();
}

static atomic_bool is_cleared;

static void linger(const gc_collection *what, void *is_first) {
    (void)what;
    require(!is_cleared);
    if (atomic_exchange((atomic_bool *)is_first, false)) {
        let_main_block();
    }
    require(!is_cleared);
}

static void *collect_and_allocate(void *unused) {
    gc_heap_use(heap);
    gc_collect();
    churn();
    return unused;
}

static void clear_handler(void) {
    gc_on_collection(NULL, NULL);
    is_cleared = true;
}

CASE(collection_handler_has_ended_once_it_is_cleared, SHARED_HEAPS) {
    static atomic_bool is_first = true;
    start(variant, "");
    gc_on_collection(linger, &is_first);
    call_beside(collect_and_allocate, clear_handler);
    exit_heap();
}

static void require_not_cleared(const gc_collection *what, void *context) {
    (void)what, (void)context;
    handlers_entered++;
    usleep(100);
    require(!is_cleared);
}

static void *collect_until_told(void *stops) {
    gc_heap_use(heap);
    while (!*(atomic_bool *)stops) {
        allocate_until_a_minor();
        gc_request_major();
    }
    return NULL;
}

CASE(collection_handler_is_not_called_late_for_earlier_collections, SHARED_HEAPS) {
    static atomic_bool stops;
    start(variant, "minor=64K");
    const pthread_t threads[] = {start_thread(collect_until_told, &stops),
                                 start_thread(collect_until_told, &stops)};
    for (int round = 0; round < 50; round++) {
        is_cleared = false;
        gc_on_collection(require_not_cleared, NULL);
        for (const int before = handlers_entered; handlers_entered == before;) {
            usleep(100);
        }
        clear_handler();
        gc_collect();
    }
    stops = true;
    for (size_t i = 0; i < LENGTH(threads); i++) {
        join_thread(threads[i]);
    }
    exit_heap();
}

static sem_t may_return;

static void wait_for_main(const gc_collection *what, void *context) {
    (void)what, (void)context;
    sem_post(&is_holding);
    await(&may_return);
    sem_post(&may_return);
}

static void *collect_in_own_heap(void *options) {
    require(gc_init_with(options) == GC_OK);
    gc_on_collection(wait_for_main, NULL);
    gc_collect();
    gc_exit();
    return NULL;
}

CASE(collection_handler_does_not_pause_another_heap, SHARED_HEAPS) {
    start(variant, "");
    require(sem_init(&may_return, 0, 0) == 0);
    gc_on_collection(count_alone, NULL);
    const pthread_t thread = start_thread(collect_in_own_heap, (void *)(uintptr_t)variant);
    await(&is_holding);
    gc_collect();
    gc_step(0);
    require(majors_handled > 0);
    exit_heap();
    sem_post(&may_return);
    join_thread(thread);
}

static void handle_under_lock(const gc_collection *what, void *is_first) {
    (void)what;
    require(pthread_mutex_lock(&program_lock) == 0);
    handlers_entered++;
    if (atomic_exchange((atomic_bool *)is_first, false)) {
        let_main_block();
    }
    require(pthread_mutex_unlock(&program_lock) == 0);
}

static void *collect_once(void *unused) {
    gc_heap_use(heap);
    gc_collect();
    return unused;
}

static void fork_and_collect(void) {
    require(succeeds_in_child(gc_collect));
}

CASE(collection_handler_has_ended_before_a_fork, SHARED_HEAPS) {
    static atomic_bool is_first = true;
    start(variant, "");
    gc_on_collection(handle_under_lock, &is_first);
    call_beside(collect_once, fork_and_collect);
}

static void *allocate_and_wait(void *unused) {
    gc_heap_use(heap);
    require(gc_new(int) != NULL);
    sem_post(&is_holding);
    await(&may_return);
    return unused;
}

static void require_no_handler_entered(void) {
    require(handlers_entered == 0);
}

/* The child drops the scopes of the other thread, which takes a minor. */
CASE(collection_handler_is_not_called_inside_fork, "shared=on") {
    static atomic_bool is_first;
    start(variant, "");
    require(sem_init(&may_return, 0, 0) == 0);
    gc_on_collection(handle_under_lock, &is_first);
    const pthread_t thread = start_thread(allocate_and_wait, NULL);
    await(&is_holding);
    require(succeeds_in_child(require_no_handler_entered));
    sem_post(&may_return);
    join_thread(thread);
}
