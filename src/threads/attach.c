#include "threads/attach.h"

#include "base/thread.h"

typedef struct attachment {
    _Alignas(CACHE_LINE_SIZE) thread_state thread;
    list_link link;
    struct attachment *next_of_thread;
    _Atomic(gc_heap *) heap; /* NULL once that has ended */
    atomic_bool is_current;
    bool is_forking; /* its thread is the one that calls fork */

    /* These are for one that began as a guest's. Only its thread writes them. */
    heap_shell *shell;
    const machine_stack *locals_stack; /* only compared */
    atomic_bool is_guest;
    atomic_uint calls; /* between guest_begin_call and guest_end_call */
} attachment;

typedef struct {
    list_link link;
    gc_heap *heap;
    size_t users; /* threads that use it with the lock given up, which keeps it from ending */
} shared_heap;

/* It guards `attachments` and `shared_heaps`, and keeps a heap from ending while a thread leaves it. It is
 * taken before the lock of any heap. */
static lock_state attachment_lock = {.mutex = PTHREAD_MUTEX_INITIALIZER};
static list attachments;
static list shared_heaps;
/* The living threads that are known to be the program's. While there is none, the library has none either, or
 * those would keep the process from ending. */
static size_t known_threads;

/* It turns NULL only under attachment_lock, whose holder may therefore follow it. */
static _Atomic(heap_shell *) default_shell;

_Thread_local thread_state *guest_thread TLS_MODEL;
static _Thread_local bool heap_is_chosen TLS_MODEL;
static _Thread_local attachment *own_attachments TLS_MODEL;
static _Thread_local bool thread_is_known TLS_MODEL;

/* ---- One heap. */

/* A stack's first entries lie beside the fields of the next stack, which another thread may be writing. */
static void move_entries_apart(gc_heap *heap) {
    enum { CAPACITY_WANTED = 4 * STACK_FIRST_CAPACITY };
    while (heap->mutator.stacks.current->scopes.capacity < CAPACITY_WANTED &&
           stack_grow(&heap->mutator.stacks)) {
    }
}

/* `first` is NULL for a heap that nobody has used. */
static void share_heap(gc_heap *heap, const sharing_hooks *hooks, thread_state *first) {
    registry_state *const registry = registry_of(heap);
    nursery_empty(&heap->mutator.nursery, &(size_class){0}, WORK_UNBOUNDED);
    nursery_free_unused_arrays(&heap->mutator.nursery);
    registry_open(registry);
    graph_share(&heap->graph);
    runs_set_clock(&heap->graph.space.pages.runs, heap->graph.epochs.open, heap->graph.epochs.ended);
    mutator_share(&heap->mutator, hooks);
    if (!first) {
        stacks_vacate(&heap->mutator.stacks);
        return;
    }
    registry_add(registry, heap, first);
    registry_note_checkpoint(registry, first);
    moves_transfer(&first->mutator.moves, &heap->mutator.moves);
    stacks_give_back(&heap->mutator.stacks, &first->mutator.stacks);
    mutator_act_for(&heap->mutator, &first->mutator);
    move_entries_apart(heap);
    finalizers_note_sharing(&heap->finalizers, &heap->mutator);
}

/* The heap's one user gets the stacks of `last`, which may be NULL. */
static void unshare_heap(gc_heap *heap, thread_state *last) {
    registry_state *const registry = registry_of(heap);
    threads_lock(heap, NULL);
    heap_turn_off(heap, GC_OPT_BACKGROUND);
    background_stop(registry, heap, false);
    threads_unlock(heap);

    registry_lock(registry);
    epochs_stop_all(heap, THEN_PARK);

    if (last) {
        stacks_borrow(&heap->mutator.stacks, &last->mutator.stacks);
    } else {
        stacks_occupy_first(&heap->mutator.stacks);
    }
    graph_unshare(&heap->graph);
    mutator_share(&heap->mutator, NULL);
    heap_turn_off(heap, GC_OPT_SHARED);
    registry_unlock(registry, ON_PROGRAMS_THREAD);
}

/* False after a report. */
static bool attach(gc_heap *heap, thread_state *thread, const char *call) {
    threads_lock(heap, NULL);
    const bool is_full = registry_of(heap)->count == THREADS_MAX;
    gc_stack *const own = is_full ? NULL : stack_new(&heap->mutator.stacks);
    if (own) {
        registry_add(registry_of(heap), heap, thread);
        stacks_start_with(&thread->mutator.stacks, own);
        mutator_act_for(&heap->mutator, &thread->mutator);
        move_entries_apart(heap);
        mutator_act_for(&heap->mutator, NULL);
    } else if (is_full) {
        report(&heap->graph.errors, GC_ERR_NO_MEMORY, call,
               "%d threads that have not ended have used this heap, which is the limit", THREADS_MAX);
    } else {
        report(&heap->graph.errors, GC_ERR_NO_MEMORY, call, "out of memory for a thread's scope stack");
    }
    threads_unlock(heap);
    return own != NULL;
}

/* Drops all that a thread holds, and takes it out of the registry. It is stopped, or is the calling one.
 * Another thread may have taken a node that only its scopes keep, so the graph has to hear of those before
 * they are dropped, as at any call. */
static void dismiss(gc_heap *heap, thread_state *thread) {

    stack_state *const stacks = &heap->mutator.stacks;
    mutator_act_for(&heap->mutator, &thread->mutator);
    if (thread->epoch != heap->graph.epochs.open) {
        checkpoint_take(heap, CAUSE_EPOCH);
    }
    if (finalizer_is_running_here(&heap->finalizers, &heap->mutator)) {
        /* That restores the state of the finalizer's thread, which after a fork is not this one. */
        NO_CANCELLATION;
        finalizer_stop_running(&heap->finalizers, &heap->mutator);
    }
    gc_stack *const own = stacks->own;
    if (stacks->current != own) {
        stack_switch(stacks, own);
    }
    while (own->scopes.depth > 0) {
        scope_leave(stacks);
    }
    scope_clear(stacks);
    heap_forget_move(heap);
    checkpoint_take(heap, CAUSE_EPOCH);
    registry_park(registry_of(heap), thread);
    mutator_act_for(&heap->mutator, NULL);
    stack_free(stacks, own);
    registry_remove(registry_of(heap), thread);
}

/* A program may do all its work in threads that end before they owe anything, so this collects too. */
static void detach(gc_heap *heap, thread_state *thread) {
    threads_lock(heap, NULL);
    dismiss(heap, thread);
    heap->mutator.sharing->collect(heap);
    background_wake(registry_of(heap));
    threads_unlock(heap);
}

static thread_state *any_but(const list *threads, const thread_state *survivor) {
    thread_state *const first = thread_at(threads->first);
    return first && first == survivor ? thread_at(first->in_registry.next) : first;
}

/* fork has not returned yet, so the program has had no chance to make its own locks usable, and its observer
 * is not told of these minors. */
static void keep_only_forking_thread(gc_heap *heap, const thread_state *survivor) {
    registry_state *const registry = registry_of(heap);
    registry_note_fork(registry);
    const collection_observer observer = statistics_observe(heap, (collection_observer){0});
    for (thread_state *other;
         (other = any_but(&registry->active, survivor)) || (other = any_but(&registry->parked, survivor));) {
        dismiss(heap, other);
    }
    statistics_observe(heap, observer);
    heap->mutator.sharing->forget_other_threads(heap);
}

/* ---- The process: all shared heaps, and the attachments of all threads. */

static void lock_attachments(void) {
    callbacks_hold();
    lock_take(&attachment_lock);
}

static void unlock_attachments(void) {
    lock_give(&attachment_lock);
    callbacks_release();
}

/* What is waited for may run a handler, which may need the lock. */
static void doze_without_lock(void) {
    lock_give(&attachment_lock);
    doze(100 * MICROSECOND);
    lock_take(&attachment_lock);
}

static shared_heap *listed_at(list_link *link) {
    return CONTAINER_OF(link, shared_heap, link);
}

static shared_heap *find_listed(const gc_heap *heap) {
    list_link *link = shared_heaps.first;
    while (listed_at(link)->heap != heap) {
        link = link->next;
    }
    return listed_at(link);
}

/* The background thread may be in a handler that waits for anything, so the lock is given up meanwhile. */
static void suspend_background(shared_heap *listed) {
    listed->users++;
    lock_give(&attachment_lock);
    threads_lock(listed->heap, NULL);
    background_stop(registry_of(listed->heap), listed->heap, true);
    threads_unlock(listed->heap);
    lock_take(&attachment_lock);
    listed->users--;
}

static attachment *attachment_at(list_link *link) {
    return CONTAINER_OF(link, attachment, link);
}

static attachment *attachment_of(thread_state *thread) {
    return CONTAINER_OF(thread, attachment, thread);
}

static void discard(attachment *ended) {
    if (&ended->thread == guest_thread) {
        guest_thread = NULL;
    }
    if (ended->shell) {
        shell_release(ended->shell);
    }
    list_remove(&attachments, &ended->link);
    source_free(ended, sizeof *ended);
}

/* Nothing would end a part that the thread took after this. */
static void leave_at_thread_end(void) {
    current_thread = NULL;
    heap_is_chosen = true;
    lock_attachments();
    while (own_attachments) {
        attachment *const ended = own_attachments;
        own_attachments = ended->next_of_thread;
        if (ended->heap) {
            detach(ended->heap, &ended->thread);
        }
        discard(ended);
    }
    thread_is_known = false;
    known_threads--;
    for (list_link *link = shared_heaps.first; link && known_threads == 0; link = link->next) {
        suspend_background(listed_at(link));
    }
    unlock_attachments();
}

/* It needs attachment_lock. False if the thread's end would go unnoticed. */
static bool know_thread(void) {
    if (!thread_is_known && thread_on_end(END_SHARED_HEAPS, leave_at_thread_end)) {
        thread_is_known = true;
        known_threads++;
    }
    return thread_is_known;
}

/* With the main thread known, background=on goes on between two of the program's threads even if no other
 * thread ever makes a call. A plugin has no such thread, and could not take back its key if it is unloaded
 * unused. */
#ifndef GENGC_PLUGIN
__attribute__((constructor)) static void know_main_thread(void) {
    lock_attachments();
    know_thread();
    unlock_attachments();
}
#endif

static void discard_own_orphans(void) {
    for (attachment **link = &own_attachments; *link;) {
        attachment *const next = *link;
        if (next->heap || &next->thread == current_thread) {
            link = &next->next_of_thread;
        } else {
            *link = next->next_of_thread;
            discard(next);
        }
    }
}

/* A new attachment of the calling thread, with no heap yet. NULL without memory. */
static attachment *add_attachment(void) {
    /* Finding the stack may take a lock of the C library's, so it must not be left to a holder of the heap's.
     */
    machine_stack_of_thread();
    lock_attachments();
    discard_own_orphans();
    attachment *const added = know_thread() ? source_alloc(sizeof *added, CACHE_LINE_SIZE) : NULL;
    if (added) {
        added->next_of_thread = own_attachments;
        own_attachments = added;
        list_push_front(&attachments, &added->link);
    }
    unlock_attachments();
    return added;
}

static attachment *find_own(const gc_heap *heap) {
    attachment *next = own_attachments;
    while (next && next->heap != heap) {
        next = next->next_of_thread;
    }
    return next;
}

/* `added` is what add_attachment gave. NULL after a report. */
static attachment *join(gc_heap *heap, attachment *added, const char *call) {
    if (!added) {
        report(&heap->graph.errors, GC_ERR_NO_MEMORY, call, "out of memory for a thread's part of the heap");
    }
    if (!added || !attach(heap, &added->thread, call)) {
        return NULL;
    }
    added->heap = heap;
    return added;
}

thread_state *attachment_enter(gc_heap *heap) {
    attachment *own = find_own(heap);
    if (!own && !(own = join(heap, add_attachment(), "gc_heap_use"))) {
        return NULL;
    }
    atomic_store_explicit(&own->is_current, true, memory_order_relaxed);
    return &own->thread;
}

/* The release lets a thread that then frees the heap see all that this one has done. */
void attachment_leave(thread_state *thread) {
    atomic_store_explicit(&attachment_of(thread)->is_current, false, memory_order_release);
}

/* ---- The default heap, and its guests. Its atomics are sequentially consistent unless they say otherwise.
 *
 *   a guest        the thread that would end the heap
 *   calls = 1      phase = SHELL_CLOSING
 *   read phase     read calls
 *
 * So either the guest waits for the outcome, or the other thread waits for the end of the call. */

void shell_release(heap_shell *shell) {
    if (atomic_fetch_sub(&shell->keepers, 1) == 1) {
        shell->free(shell->heap);
    }
}

void shell_offer_as_default(heap_shell *shell) {
    atomic_compare_exchange_strong(&default_shell, &(heap_shell *){NULL}, shell);
}

void thread_set_chosen(bool has_chosen) {
    heap_is_chosen = has_chosen;
    if (guest_thread) {
        attachment_of(guest_thread)->is_guest = !has_chosen;
    }
}

bool thread_has_chosen(void) {
    return heap_is_chosen;
}

/* The lock keeps the heap from ending until the thread is among its guests. */
thread_state *guest_join(void) {
    if (heap_is_chosen || guest_thread || !default_shell) {
        return NULL;
    }
    KEEP_ERRNO;
    attachment *const added = add_attachment();
    lock_attachments();
    heap_shell *shell = NULL;
    while ((shell = default_shell) && shell->phase == SHELL_CLOSING) {
        doze_without_lock();
    }
    attachment *const joined = shell ? join(shell->heap, added, "joining the default heap") : NULL;
    if (joined) {
        shell->keepers++;
        joined->shell = shell;
        joined->locals_stack = own_machine_stack;
        joined->is_guest = true;
        guest_thread = &joined->thread;
    }
    unlock_attachments();
    return joined ? &joined->thread : NULL;
}

/* The thread reads its own count relaxed. A nested call goes ahead, since the outer one is being waited for.
 */
bool guest_begin_call(void) {
    attachment *const own = attachment_of(guest_thread);
    const unsigned outer_calls = atomic_load_explicit(&own->calls, memory_order_relaxed);
    for (;;) {
        own->calls = outer_calls + 1;
        const shell_phase phase = own->shell->phase;
        if (phase == SHELL_OPEN || outer_calls > 0) {
            return true;
        }
        own->calls = 0;
        if (phase == SHELL_EMPTY) {
            return false;
        }
        while (own->shell->phase == SHELL_CLOSING) {
            doze(100 * MICROSECOND);
        }
    }
}

/* The release lets a thread that then frees the heap see all that the call has done. */
void guest_end_call(void) {
    atomic_uint *const calls = &attachment_of(guest_thread)->calls;
    atomic_store_explicit(calls, atomic_load_explicit(calls, memory_order_relaxed) - 1, memory_order_release);
}

bool guest_heap_has_ended(void) {
    return attachment_of(guest_thread)->shell->phase == SHELL_EMPTY;
}

void guest_depart(void) {
    KEEP_ERRNO;
    lock_attachments();
    discard_own_orphans();
    unlock_attachments();
}

/* NULL unless the heap is the default. */
static heap_shell *shell_if_default(const gc_heap *heap) {
    heap_shell *const shell = default_shell;
    return shell && shell->heap == heap ? shell : NULL;
}

typedef bool attachment_test(const attachment *other);

static bool any_other(const gc_heap *heap, const attachment *own, attachment_test *test) {
    for (list_link *link = attachments.first; link; link = link->next) {
        const attachment *const other = attachment_at(link);
        if (other != own && other->heap == heap && test(other)) {
            return true;
        }
    }
    return false;
}

static bool has_it_current(const attachment *other) {
    return other->is_current;
}

static bool is_in_call(const attachment *other) {
    return other->calls > 0;
}

/* The thread is stopped. A coroutine's stack counts while it is current, as an open scope does. */
static bool is_guest_with_holds(const attachment *other) {
    const stack_state *const stacks = &other->thread.mutator.stacks;
    return other->is_guest &&
           (stacks->current != stacks->own || stacks->own->scopes.depth > 0 ||
            stack_recent_entries(stacks->own) > 0 ||
            fields_have_locals(&other->thread.mutator.heap->mutator.fields, other->locals_stack));
}

/* Leaves every thread stopped until it next has the heap's lock. A finalizer runs outside guest_begin_call
 * and guest_end_call, since longjmp may leave it. */
static bool guests_need(gc_heap *heap, const attachment *own) {
    registry_state *const registry = registry_of(heap);
    registry_lock(registry);
    registry_stop_all(registry);
    const bool is_needed =
        finalizer_is_running(&heap->finalizers) || any_other(heap, own, is_guest_with_holds);
    registry_unlock(registry, ON_ANY_THREAD);
    return is_needed;
}

/* If it returns true, no guest holds anything or can make a call. A call may be waiting for a guest that
 * holds something and is kept from going on, so this looks at the holds each time round. */
static bool shut_out_guests(heap_shell *shell, const attachment *own) {
    shell->phase = SHELL_CLOSING;
    for (;;) {
        const bool has_calls = any_other(shell->heap, own, is_in_call);
        if (guests_need(shell->heap, own) || any_other(shell->heap, own, has_it_current)) {
            return false;
        }
        if (!has_calls) {
            return true;
        }
        doze_without_lock();
    }
}

/* ---- The beginning and end of a heap's sharing. */

bool sharing_start(gc_heap *heap, const sharing_hooks *hooks, bool is_current) {
    shared_heap *const listed = source_alloc(sizeof *listed, _Alignof(shared_heap));
    attachment *const first = listed && is_current ? add_attachment() : NULL;
    if (listed && is_current && !first) {
        source_free(listed, sizeof *listed);
    }
    if (!listed || (is_current && !first)) {
        return false;
    }
    listed->heap = heap;
    lock_attachments();
    know_thread();
    list_push_back(&shared_heaps, &listed->link);
    if (first) {
        first->heap = heap;
        first->is_current = true;
    }
    share_heap(heap, hooks, first ? &first->thread : NULL);
    unlock_attachments();
    return true;
}

static void forget_heap(shared_heap *listed) {
    for (list_link *link = attachments.first; link; link = link->next) {
        if (attachment_at(link)->heap == listed->heap) {
            attachment_at(link)->heap = NULL;
        }
    }
    list_remove(&shared_heaps, &listed->link);
    source_free(listed, sizeof *listed);
    discard_own_orphans();
}

static void await_users(const shared_heap *listed) {
    while (listed->users > 0) {
        doze_without_lock();
    }
}

bool sharing_end(gc_heap *heap, bool regardless) {
    lock_attachments();
    attachment *const own = find_own(heap);
    shared_heap *const listed = find_listed(heap);
    heap_shell *const shell = shell_if_default(heap);
    bool ends =
        regardless || (!any_other(heap, own, has_it_current) && (!shell || shut_out_guests(shell, own)));
    if (ends) {
        suspend_background(listed);
        await_users(listed);
        ends = regardless || !any_other(heap, own, has_it_current);
    }
    if (shell) {
        default_shell = ends ? NULL : shell;
        shell->phase = ends ? SHELL_EMPTY : SHELL_OPEN;
    }
    if (ends) {
        unshare_heap(heap, own ? &own->thread : NULL);
        forget_heap(listed);
    }
    unlock_attachments();
    return ends;
}

void attachments_free_all(void) {
    while (attachments.first) {
        discard(attachment_at(attachments.first));
    }
}

void sharing_before_fork(void) {
    lock_attachments();
    for (list_link *link = shared_heaps.first; link; link = link->next) {
        registry_lock(registry_of(listed_at(link)->heap));
        registry_stop_all(registry_of(listed_at(link)->heap));
    }
}

static void discard_those_of_other_threads(void) {
    for (attachment *own = own_attachments; own; own = own->next_of_thread) {
        own->is_forking = true;
    }
    for (list_link *link = attachments.first; link;) {
        attachment *const next = attachment_at(link);
        link = link->next;
        if (next->is_forking) {
            next->is_forking = false;
        } else {
            discard(next);
        }
    }
}

void sharing_after_fork(bool is_child) {
    for (list_link *link = shared_heaps.first; link; link = link->next) {
        gc_heap *const heap = listed_at(link)->heap;
        const attachment *const own = find_own(heap);
        if (is_child) {
            listed_at(link)->users = 0;
            keep_only_forking_thread(heap, own ? &own->thread : NULL);
        }
        registry_unlock(registry_of(heap), ON_ANY_THREAD);
    }
    if (is_child) {
        heap_shell *const shell = default_shell;
        if (shell) {
            shell->phase = SHELL_OPEN;
        }
        discard_those_of_other_threads();
        lock_forget_waiters(&attachment_lock);
        known_threads = thread_is_known;
    }
    unlock_attachments();
}
