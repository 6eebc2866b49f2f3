/* In a program that is built with ThreadSanitizer, which cannot see inside the library as it ships. */
#include "cases.h"
#include "support/process.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

const char *__tsan_default_options(void) {
    return "halt_on_error=1";
}

enum { BATCHES = 20, BATCH = 200 };

typedef struct {
    gc_handle *handle;
    int input;
} job;

static int queue[2];
/* It is relaxed, so that only gc_release orders the worker's accesses before what the owner does next. */
static atomic_int jobs_done;
static bool writes_after_release;

static void *work(void *total) {
    for (job *next; read(queue[0], &next, sizeof next) == sizeof next;) {
        *(int *)total += next->input;
        next->input = 0;
        gc_release(next->handle);
        if (writes_after_release) {
            next->input = 0;
        }
        atomic_fetch_add_explicit(&jobs_done, 1, memory_order_relaxed);
    }
    return NULL;
}

static void clear_job(void *object) {
    memset(object, 0, sizeof(job));
}

static void hand_over_jobs(const char *options) {
    int total = 0;
    require(pipe(queue) == 0 && gc_init_with(options) == GC_OK);
    const pthread_t worker = start_thread(work, &total);
    for (int sent = 1; sent <= BATCHES * BATCH; sent++) {
        gc_enter();
        job *const made = gc_calloc(1, sizeof *made, NULL, sent % 2 ? clear_job : NULL);
        *made = (job){gc_hold(made, NULL), 1};
        require(write(queue[1], &made, sizeof made) == sizeof made);
        gc_leave();
        if (sent % BATCH == 0) {
            while (atomic_load_explicit(&jobs_done, memory_order_relaxed) < sent) {
                usleep(100);
            }
            gc_collect();
        }
    }
    require(close(queue[1]) == 0);
    join_thread(worker);
    require(total == BATCHES * BATCH);
    exit_heap();
}

CASE(release_on_a_worker_is_no_race, ALL_HEAPS) {
    hand_over_jobs(variant);
}

static void use_jobs_after_release(void) {
    writes_after_release = true;
    hand_over_jobs("auto=off");
}

CASE(use_after_release_is_a_race, "") {
    require(!succeeds_in_child(use_jobs_after_release) && has_printed("ThreadSanitizer: data race"));
}

static void collect_and_exit(void) {
    gc_collect();
    exit_heap();
}

/* The sanitizer aborts a thread that holds more than 64 locks, and jemalloc takes all of its own for a fork.
 */
CASE(a_program_with_a_heap_may_fork, "", "shared=on") {
    require(gc_init_with(variant) == GC_OK && gc_malloc(100, GC_ROOT, NULL));
    require(succeeds_in_child(collect_and_exit));
    exit_heap();
}
