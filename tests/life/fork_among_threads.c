/* A child forked while other threads are inside the library finds no lock taken. */
#include "support/process.h"
#include "threads.h"

#include <stdatomic.h>

enum { WORKERS = 3, FORKS = 100 };

static atomic_bool forks_done;
static sessions *inherited;

/* Goes through everything that heaps share: memory, the list of heaps, and handles. */
static void use_a_new_heap(void) {
    gc_heap *previous = gc_heap_use(gc_heap_new(BUSY_OPTIONS));
    sessions *table = sessions_new();
    gc_handle *handle = gc_hold(table, NULL);
    serve_request(table);
    gc_collect();
    FILE *out = fopen("/dev/null", "w");
    require(out != NULL && gc_write_metrics(out) == GC_OK && fclose(out) == 0);
    gc_heap_free(gc_heap_use(previous));
    gc_release(handle);
}

static void *work(void *unused) {
    while (!forks_done) {
        use_a_new_heap();
    }
    return unused;
}

static void continue_in_child(void) {
    for (int i = 0; i < 2 * SESSIONS; i++) {
        serve_request(inherited);
    }
    require_only_sessions_live();
    use_a_new_heap();
    gc_exit();
}

int main(void) {
    require(gc_init_with(BUSY_OPTIONS) == GC_OK);
    inherited = sessions_new();
    pthread_t workers[WORKERS];
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i] = start_thread(work, NULL);
    }
    for (int i = 0; i < FORKS; i++) {
        serve_request(inherited);
        require(succeeds_in_child(continue_in_child));
    }
    forks_done = true;
    for (size_t i = 0; i < WORKERS; i++) {
        join_thread(workers[i]);
    }
    gc_exit();
    return 0;
}
