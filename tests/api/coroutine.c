/* A coroutine moves between threads and heaps in the middle of one function. A compiler may keep the address
 * of a thread-local variable across the switch, and inline calls must use the new thread's heap all the same.
 */
#include "support/require.h"
#include "support/typed.h"

#include <pthread.h>
#include <ucontext.h>

enum { HEAPS = 3, TURNS = 60, PER_TURN = 100 };

static ucontext_t coroutine, scheduler;
static gc_heap *heaps[HEAPS];

static void work(void) {
    for (;;) {
        gc_enter();
        session *const head = gc_make(session);
        for (size_t i = 0; i < PER_TURN; i++) {
            GC_SCOPE;
            session *const added = gc_make(session);
            gc_store(added, next, head->next);
            gc_assign(&added->data, gc_malloc(8, NULL, NULL));
            gc_store(head, next, added);
            require(gc_owns(added) && gc_owns(added->data) && gc_depth() == 2);
        }
        gc_leave(head);
        require(swapcontext(&coroutine, &scheduler) == 0);
    }
}

/* The main thread is left with a heap of its own, so that a stale address would find one. */
static void *resume(void *heap) {
    gc_heap *const own = gc_heap_use(heap);
    require(swapcontext(&scheduler, &coroutine) == 0);
    gc_heap_use(own);
    return NULL;
}

int main(void) {
    static char stack[1 << 18];
    require(gc_init() == GC_OK && getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&coroutine, work, 0);
    for (size_t i = 0; i < HEAPS; i++) {
        heaps[i] = gc_heap_new(i == 0 ? "shared=on" : NULL);
    }
    gc_enter();
    require(gc_make(session) != NULL && gc_malloc(8, NULL, NULL) != NULL);
    for (size_t turn = 0; turn < TURNS; turn++) {
        pthread_t thread;
        if (turn % 2 == 0) {
            resume(heaps[turn % HEAPS]);
        } else {
            require(pthread_create(&thread, NULL, resume, heaps[turn % HEAPS]) == 0 &&
                    pthread_join(thread, NULL) == 0);
        }
    }
    require(gc_stats().objects == 2);
    gc_exit();
    for (size_t i = 0; i < HEAPS; i++) {
        gc_heap_use(heaps[i]);
        gc_collect();
        /* A shared heap drops the scopes of a thread that has ended. */
        const uint64_t turns = i == 0 ? TURNS / HEAPS / 2 : TURNS / HEAPS;
        require(gc_verify() == 0 && gc_stats().objects == turns * (1 + 2 * PER_TURN));
        gc_exit();
    }
    return 0;
}
