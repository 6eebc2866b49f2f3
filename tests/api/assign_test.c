/* gc_assign: any value, into a field anywhere. */
#include "support/heap_test.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

static uint64_t survivors(void) {
    gc_scope_clear();
    gc_collect();
    return object_count();
}

EveryModeTest(assign, links_and_unlinks_at_every_size_of_owner_and_value, "") {
    for (size_t size = 16; size < 20000000; size = size * 7 / 16 * 16) {
        for (int is_old = 0; is_old < 2; is_old++) {
            char **const owner = gc_calloc(1, size, GC_ROOT, NULL);
            char **const field = owner + size / sizeof *owner - 1;
            char *const value = gc_malloc(size, NULL, NULL);
            if (is_old) {
                make_old();
            }
            gc_assign(field, value + size - 1);
            assert_equal(survivors(), 2);
            gc_assign(field, value + 7);
            assert_equal(survivors(), 2);
            gc_assign(field, NULL);
            gc_collect();
            cr_assert(gc_owns(value), "the scope holds what was replaced");
            assert_equal(survivors(), 1);
            cut(GC_ROOT, owner);
        }
    }
}

EveryModeTest(assign, only_stores_what_is_no_object, "") {
    static node constant;
    void *const from_malloc = malloc(1);
    const void *const values[] = {&constant,           "literal",   (void *)(uintptr_t)count_finalized,
                                  from_malloc,         (void *)1,   GC_ROOT,
                                  (void *)UINTPTR_MAX, &from_malloc};
    const void **const owner = gc_calloc(1, sizeof *owner, GC_ROOT, NULL);
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        gc_assign(owner, node_new(NULL));
        gc_assign(owner, values[i]);
        cr_assert(*owner == values[i]);
        assert_equal(survivors(), 1);
    }
    free(from_malloc);
}

EveryModeTest(assign, mixes_with_gc_store_and_gc_realloc, "verify=strict") {
    node *const owner = gc_calloc(1, sizeof *owner, GC_ROOT, NULL);
    owner->next = gc_calloc(1, sizeof *owner, owner, NULL);
    gc_assign(&owner->next, gc_new(node));
    gc_store(owner, next, gc_new(node));
    owner->next = gc_realloc(owner->next, 5000, NULL);
    gc_assign(&owner->next->other, gc_new(node));
    assert_equal(survivors(), 3);
    gc_assign(&owner->next, NULL);
    assert_equal(survivors(), 1);
}

EveryModeTest(assign, makes_a_root_of_a_global_or_of_memory_from_malloc, "") {
    enum { FIELDS = 3000 };
    static node *global;
    node **const fields = malloc(FIELDS * sizeof *fields);
    memset((void *)fields, 0x55, FIELDS * sizeof *fields);
    gc_assign(&global, node_new(NULL));
    for (size_t round = 0; round < 2; round++) {
        for (size_t i = 0; i < FIELDS; i++) {
            gc_assign(&fields[i], node_new(NULL));
        }
        assert_equal(survivors(), FIELDS + 1);
    }
    gc_copy((void *)fields, NULL, FIELDS);
    gc_collect();
    assert_equal(object_count(), FIELDS + 1);
    assert_equal(survivors(), 1);
    cr_assert(alive(global));
    gc_assign(&global, NULL);
    assert_equal(survivors(), 0);
    free((void *)fields);
}

/* AddressSanitizer may put locals off the stack. */
#define ON_THE_STACK __attribute__((noinline, no_sanitize("address")))

/* The scope holds nothing here, so only the local keeps the list. */
ON_THE_STACK static size_t build_through_a_tail(size_t length) {
    node *head = NULL;
    node **tail = &head;
    for (size_t id = 0; id < length; id++, tail = &(*tail)->next) {
        GC_SCOPE;
        gc_assign(tail, node_new(NULL));
        (*tail)->id = id;
    }
    gc_collect();
    return list_length(head);
}

EveryModeTest(assign, keeps_a_local_until_its_function_has_returned, "") {
    assert_equal(build_through_a_tail(1000), 1000);
    assert_equal(survivors(), 0);
}

/* NOLINTNEXTLINE(misc-no-recursion): each level has a local of its own. */
ON_THE_STACK static void descend(size_t levels) {
    node *local = NULL;
    gc_enter();
    gc_assign(&local, node_new(NULL));
    gc_leave();
    if (levels > 0) {
        descend(levels - 1);
    }
    make_garbage(20, 64);
    cr_assert(alive(local));
}

HeapTest(assign, ends_the_roots_of_locals_without_being_asked, "") {
    descend(5000);
    make_garbage(1000000, 64);
    gc_request_major();
    step_until_idle();
    gc_collect_minor();
    assert_at_most(object_count(), 10);
}

static void *assign_on_this_thread(void *heap) {
    gc_heap_use(heap);
    assert_equal(build_through_a_tail(10), 10);
    return gc_heap_use(NULL);
}

ON_THE_STACK static void lend_heap_to_a_thread(void) {
    node *local = NULL;
    gc_assign(&local, node_new(NULL));
    gc_scope_clear();
    pthread_t thread;
    pthread_create(&thread, NULL, assign_on_this_thread, gc_heap_current());
    pthread_join(thread, NULL);
    cr_assert(alive(local));
}

HeapTest(assign, judges_a_local_by_the_stack_of_its_own_thread, "") {
    lend_heap_to_a_thread();
    assert_equal(survivors(), 0);
}

/* musl has no makecontext. */
#ifdef __GLIBC__
static ucontext_t outer_context;

static void collect_in_a_coroutine(void) {
    gc_collect();
}

ON_THE_STACK static void switch_with_a_local(const ucontext_t *coroutine, gc_stack *stack) {
    node *local = NULL;
    gc_assign(&local, node_new(NULL));
    gc_scope_clear();
    gc_stack_use(stack);
    swapcontext(&outer_context, coroutine);
    gc_stack_use(NULL);
    cr_assert(alive(local));
}

ON_THE_STACK static void run_a_coroutine_inside_this_stack(void) {
    char memory[1 << 17];
    ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = memory, .ss_size = sizeof memory};
    coroutine.uc_link = &outer_context;
    makecontext(&coroutine, collect_in_a_coroutine, 0);
    switch_with_a_local(&coroutine, gc_stack_new());
}

HeapTest(assign, keeps_locals_below_the_stack_of_a_coroutine, "") {
    run_a_coroutine_inside_this_stack();
}
#endif

HeapTest(assign, refuses_a_field_or_value_that_is_not_of_this_heap, "") {
    gc_heap *const own = gc_heap_use(gc_heap_new(NULL));
    node *const foreign = node_new(GC_ROOT);
    gc_heap *const other = gc_heap_use(own);
    node *const owner = node_new(GC_ROOT);
    node *const child = owner->next = node_new(owner);
    gc_assign(&foreign->next, owner);
    assert_reported(GC_ERR_POINTER, "gc_assign", "lies in another heap");
    gc_assign(&owner->next, foreign);
    assert_reported(GC_ERR_POINTER, "gc_assign", "points into another heap");
    gc_copy((void *)owner, (const void *)(node *[]){NULL, foreign}, 2);
    assert_reported(GC_ERR_POINTER, "gc_copy", "points into another heap");
    gc_assign((node **)NULL, owner);
    assert_reported(GC_ERR_POINTER, "gc_assign", "is NULL");
    gc_assign((node **)gc_weak_map_new(NULL), owner);
    assert_reported(GC_ERR_POINTER, "gc_assign", "weak container");
    node *const gone = node_unheld();
    assert_equal(survivors(), 2);
    gc_assign(&gone->next, owner);
    assert_reported(GC_ERR_POINTER, "gc_assign", "lies in no object");
    cr_assert(owner->next == child && foreign->next == NULL);
    gc_heap_free(other);
}

HeapTest(assign, never_collects, "stress=on") {
    skip_if_shared("an unreachable object may go at any moment");
    static node *global;
    node *const owner = node_new(GC_ROOT);
    const node *const unheld = node_unheld();
    for (size_t i = 0; i < 100000; i++) {
        gc_assign(i % 3 ? &owner->next : &global, i % 2 ? owner : NULL);
    }
    cr_assert(alive(unheld));
}
