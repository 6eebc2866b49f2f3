/* Threads share one heap under a lock. Each has a scope stack, and keeps a scope open while unlocked. */
#include "threads.h"

enum { WORKERS = 4, TURNS = 4000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gc_heap *heap;
static sessions *table;

static void acquire(gc_stack *stack) {
    require(pthread_mutex_lock(&lock) == 0);
    gc_heap_use(heap);
    gc_stack_use(stack);
}

static void release(void) {
    gc_heap_use(NULL);
    require(pthread_mutex_unlock(&lock) == 0);
}

static void *work(void *stack) {
    for (uint64_t turn = 0; turn < TURNS; turn++) {
        acquire(stack);
        gc_enter();
        node *own = node_new(NULL);
        serve_request(table);
        release();

        own->id = turn;

        acquire(stack);
        require(gc_depth() == 1 && alive(own) && own->id == turn);
        gc_leave();
        gc_step(0);
        gc_handle *handle = gc_hold(table, "released outside the lock, with the heap still current");
        require(pthread_mutex_unlock(&lock) == 0);
        gc_release(handle);
        gc_heap_use(NULL);
    }
    return NULL;
}

int main(void) {
    heap = gc_heap_new(BUSY_OPTIONS);
    acquire(NULL);
    table = sessions_new();
    pthread_t workers[WORKERS];
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i] = start_thread(work, gc_stack_new());
    }
    release();
    for (size_t i = 0; i < WORKERS; i++) {
        join_thread(workers[i]);
    }
    acquire(NULL);
    require(table->served == WORKERS * TURNS);
    require_only_sessions_live();
    release();
    gc_heap_free(heap);
    return 0;
}
