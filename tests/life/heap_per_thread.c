/* Threads make, use and end heaps of their own while another thread reads the metrics of all. */
#include "threads.h"

#include <stdatomic.h>
#include <string.h>

enum { WORKERS = 4, HEAPS_EACH = 3, REQUESTS = 5000 };

static atomic_int finalized;
static atomic_bool workers_done;

static void count_with_heap_current(void *object) {
    require(gc_owns(object) && alive(node_new(NULL)));
    finalized++;
}

/* The last heap is left for the end of the thread to clean up. */
static void *work(void *unused) {
    require(gc_heap_current() == NULL);
    for (int round = 1; round <= HEAPS_EACH; round++) {
        require(gc_init_with(BUSY_OPTIONS) == GC_OK);
        sessions *table = sessions_new();
        gc_set_finalizer(table, count_with_heap_current);
        for (int i = 0; i < REQUESTS; i++) {
            serve_request(table);
            if (i % 1000 == 0) {
                require(gc_configure(i % 2000 == 0 ? "name=worker" : "name=renamed") == GC_OK);
            }
        }
        require_only_sessions_live();
        if (round < HEAPS_EACH) {
            gc_exit();
        }
    }
    return unused;
}

static void *read_metrics(void *unused) {
    do {
        char *text = NULL;
        size_t length = 0;
        FILE *out = open_memstream(&text, &length);
        require(gc_write_metrics(out) == GC_OK);
        require(fclose(out) == 0 && strstr(text, "\"main\"") != NULL);
        free(text);
    } while (!workers_done);
    return unused;
}

static void *hand_heap_over(void *unused) {
    (void)unused;
    require(gc_init() == GC_OK);
    gc_malloc(8, GC_ROOT, count_with_heap_current);
    return gc_heap_use(NULL);
}

static void *end_with_borrowed_heap(void *heap) {
    gc_heap_use(heap);
    return NULL;
}

static void a_thread_cleans_up_only_its_own_current_heap(void) {
    finalized = 0;
    gc_heap *heap = join_thread(start_thread(hand_heap_over, NULL));
    join_thread(start_thread(end_with_borrowed_heap, heap));
    require(finalized == 0);
    gc_heap_free(heap);
    require(finalized == 1);
}

int main(void) {
    require(gc_init_with("name=main") == GC_OK);
    const pthread_t reader = start_thread(read_metrics, NULL);
    pthread_t workers[WORKERS];
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i] = start_thread(work, NULL);
    }
    for (size_t i = 0; i < WORKERS; i++) {
        join_thread(workers[i]);
    }
    workers_done = true;
    join_thread(reader);
    require(finalized == WORKERS * HEAPS_EACH);
    require(gc_stats().pauses == 0);
    a_thread_cleans_up_only_its_own_current_heap();
    gc_exit();
    return 0;
}
