/* Other threads read objects and release their handles while the owner collects, and while it exits. */
#include "threads.h"

#include <unistd.h>

enum { WORKERS = 3, JOBS = 20000, EXITS = 50, HANDLES_AT_EXIT = 200 };

typedef struct {
    gc_handle *handle;
    node *list;
} job;

static int jobs[2];

static void *consume(void *wants_heap) {
    if (wants_heap != NULL) {
        require(gc_init_with(BUSY_OPTIONS) == GC_OK);
    }
    job next;
    while (read(jobs[0], &next, sizeof next) == sizeof next) {
        require(next.list->next->id == 1 && next.list->next->next->id == 2);
        next.list->id = 7;
        gc_release(next.handle);
    }
    return NULL;
}

static void require_work_done(void *object) {
    const node *list = object;
    require(list->id == 7);
    finalized_count++;
}

static void release_while_the_owner_collects(void) {
    require(gc_init_with(BUSY_OPTIONS) == GC_OK && pipe(jobs) == 0);
    pthread_t workers[WORKERS];
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i] = start_thread(consume, i == 0 ? jobs : NULL);
    }
    sessions *table = sessions_new();
    for (size_t i = 0; i < JOBS; i++) {
        GC_SCOPE;
        node *list = list_new(NULL, 3);
        gc_set_finalizer(list, require_work_done);
        const job next = {gc_hold(list, "job"), list};
        require(write(jobs[1], &next, sizeof next) == sizeof next);
        serve_request(table);
    }
    require(finalized_count > 0);
    require(close(jobs[1]) == 0);
    for (size_t i = 0; i < WORKERS; i++) {
        join_thread(workers[i]);
    }
    gc_collect();
    require(finalized_count == JOBS);
    require_only_sessions_live();
    gc_exit();
}

static void *release_all(void *argument) {
    gc_handle **handles = argument;
    for (size_t i = 0; i < HANDLES_AT_EXIT; i++) {
        gc_release(handles[i]);
    }
    return NULL;
}

static void release_during_and_after_exit(void) {
    gc_handle *handles[2][HANDLES_AT_EXIT];
    require(gc_init_with(BUSY_OPTIONS) == GC_OK);
    finalized_count = 0;
    for (size_t i = 0; i < 2 * HANDLES_AT_EXIT; i++) {
        handles[i % 2][i / 2] = gc_hold(gc_malloc(8, NULL, count_finalized), NULL);
    }
    const pthread_t racing = start_thread(release_all, handles[0]);
    gc_exit();
    join_thread(start_thread(release_all, handles[1]));
    join_thread(racing);
    require(finalized_count == 2 * HANDLES_AT_EXIT);
}

int main(void) {
    release_while_the_owner_collects();
    for (size_t i = 0; i < EXITS; i++) {
        release_during_and_after_exit();
    }
    return 0;
}
