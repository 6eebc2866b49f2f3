#include "api/membership.h"

#include "base/report.h"
#include "base/sync.h"
#include "base/thread.h"
#include "memory/system.h"
#include "schedule/crew.h"

#include <pthread.h>

typedef struct membership {
    _Alignas(CACHE_LINE_SIZE) member_state member;
    list_link link;
    struct membership *next_of_thread;
    _Atomic(gc_heap *) heap; /* NULL once that has ended */
    atomic_bool is_current;
    bool is_forking; /* its thread is the one that calls fork */
} membership;

typedef struct {
    list_link link;
    gc_heap *heap;
    size_t pins; /* threads that use it with the lock given up, which keeps it from ending */
} shared_heap;

/* It guards the two lists, and keeps a heap from ending while a thread leaves it. It is taken before the lock
 * of any heap. */
static lock_state membership_lock = {.mutex = PTHREAD_MUTEX_INITIALIZER};
static list memberships;
static list shared_heaps;
/* The living threads that are known to be the program's. While there is none, the library has none either, or
 * those would keep the process from ending. */
static size_t known_threads;
static _Atomic(void (*)(void)) before_leaving;
static _Thread_local membership *own_memberships TLS_MODEL;
static _Thread_local bool thread_is_known TLS_MODEL;

static void lock_memberships(void) {
    callbacks_hold();
    lock_take(&membership_lock);
}

static void unlock_memberships(void) {
    lock_give(&membership_lock);
    callbacks_release();
}

static shared_heap *listed_at(list_link *link) {
    return CONTAINER_OF(link, shared_heap, link);
}

static gc_heap *shared_heap_at(list_link *link) {
    return listed_at(link)->heap;
}

static shared_heap *find_listed(const gc_heap *heap) {
    list_link *link = shared_heaps.first;
    while (shared_heap_at(link) != heap) {
        link = link->next;
    }
    return listed_at(link);
}

/* The background thread may be in a handler that waits for anything, so the lock is given up meanwhile. */
static void suspend_background(shared_heap *listed) {
    listed->pins++;
    lock_give(&membership_lock);
    crew_suspend_background(listed->heap);
    lock_take(&membership_lock);
    listed->pins--;
}

static membership *membership_at(list_link *link) {
    return CONTAINER_OF(link, membership, link);
}

static void discard(membership *ended) {
    list_remove(&memberships, &ended->link);
    source_free(ended, sizeof *ended);
}

static void leave_at_thread_end(void) {
    if (own_memberships) {
        atomic_load (&before_leaving)();
    }
    lock_memberships();
    while (own_memberships) {
        membership *const ended = own_memberships;
        own_memberships = ended->next_of_thread;
        if (ended->heap) {
            crew_remove(ended->heap, &ended->member);
        }
        discard(ended);
    }
    thread_is_known = false;
    known_threads--;
    for (list_link *link = shared_heaps.first; link && known_threads == 0; link = link->next) {
        suspend_background(listed_at(link));
    }
    unlock_memberships();
}

/* It needs the lock. False if the thread's end would go unnoticed. */
static bool know_thread(void) {
    if (!thread_is_known && thread_on_end(END_SHARED_HEAPS, leave_at_thread_end)) {
        thread_is_known = true;
        known_threads++;
    }
    return thread_is_known;
}

/* With the main thread known, background=on goes on between two workers even if no other thread ever makes a
 * call. A plugin has no such thread, and could not take back its key if it is unloaded unused. */
#ifndef GENGC_PLUGIN
__attribute__((constructor)) static void know_main_thread(void) {
    lock_memberships();
    know_thread();
    unlock_memberships();
}
#endif

void membership_on_thread_exit(void (*forget_current)(void)) {
    atomic_store(&before_leaving, forget_current);
}

static void discard_own_orphans(void) {
    for (membership **link = &own_memberships; *link;) {
        membership *const next = *link;
        if (next->heap) {
            link = &next->next_of_thread;
        } else {
            *link = next->next_of_thread;
            discard(next);
        }
    }
}

/* It has no heap yet. NULL without memory. */
static membership *add_membership(void) {
    /* Finding the stack may take a lock of the C library's, so it must not be left to a visit. */
    machine_stack_of_thread();
    lock_memberships();
    discard_own_orphans();
    membership *const added = know_thread() ? source_alloc(sizeof *added, CACHE_LINE_SIZE) : NULL;
    if (added) {
        added->next_of_thread = own_memberships;
        own_memberships = added;
        list_push_front(&memberships, &added->link);
    }
    unlock_memberships();
    return added;
}

static membership *find_own(const gc_heap *heap) {
    membership *next = own_memberships;
    while (next && next->heap != heap) {
        next = next->next_of_thread;
    }
    return next;
}

static membership *join(gc_heap *heap) {
    membership *const added = add_membership();
    if (!added) {
        report(&heap->graph.errors, GC_ERR_NO_MEMORY, "gc_heap_use",
               "out of memory for a thread's part of the heap");
    }
    if (!added || crew_add(heap, &added->member) != GC_OK) {
        return NULL;
    }
    added->heap = heap;
    return added;
}

member_state *membership_enter(gc_heap *heap) {
    membership *own = find_own(heap);
    if (!own && !(own = join(heap))) {
        return NULL;
    }
    atomic_store_explicit(&own->is_current, true, memory_order_relaxed);
    return &own->member;
}

/* The release lets a thread that then frees the heap see all that this one has done. */
void membership_step_out(member_state *member) {
    atomic_store_explicit(&CONTAINER_OF(member, membership, member)->is_current, false, memory_order_release);
}

bool membership_start(gc_heap *heap, const sharing_hooks *hooks, bool is_current) {
    shared_heap *const listed = source_alloc(sizeof *listed, _Alignof(shared_heap));
    membership *const first = listed && is_current ? add_membership() : NULL;
    if (listed && is_current && !first) {
        source_free(listed, sizeof *listed);
    }
    if (!listed || (is_current && !first)) {
        return false;
    }
    listed->heap = heap;
    lock_memberships();
    know_thread();
    list_push_back(&shared_heaps, &listed->link);
    if (first) {
        first->heap = heap;
        first->is_current = true;
    }
    crew_start(heap, hooks, first ? &first->member : NULL);
    unlock_memberships();
    return true;
}

static bool is_current_elsewhere(const gc_heap *heap, const membership *own) {
    for (list_link *link = memberships.first; link; link = link->next) {
        const membership *const other = membership_at(link);
        if (other != own && other->heap == heap && other->is_current) {
            return true;
        }
    }
    return false;
}

static void forget_heap(shared_heap *listed) {
    for (list_link *link = memberships.first; link; link = link->next) {
        if (membership_at(link)->heap == listed->heap) {
            membership_at(link)->heap = NULL;
        }
    }
    list_remove(&shared_heaps, &listed->link);
    source_free(listed, sizeof *listed);
    discard_own_orphans();
}

static void await_unpinning(const shared_heap *listed) {
    while (listed->pins > 0) {
        lock_give(&membership_lock);
        doze(100 * MICROSECOND);
        lock_take(&membership_lock);
    }
}

bool membership_end(gc_heap *heap, bool regardless) {
    lock_memberships();
    membership *const own = find_own(heap);
    shared_heap *const listed = find_listed(heap);
    if (regardless || !is_current_elsewhere(heap, own)) {
        suspend_background(listed);
        await_unpinning(listed);
    }
    const bool ends = regardless || !is_current_elsewhere(heap, own);
    if (ends) {
        crew_end(heap, own ? &own->member : NULL);
        forget_heap(listed);
    }
    unlock_memberships();
    return ends;
}

void memberships_free_all(void) {
    while (memberships.first) {
        discard(membership_at(memberships.first));
    }
}

void memberships_before_fork(void) {
    lock_memberships();
    for (list_link *link = shared_heaps.first; link; link = link->next) {
        crew_before_fork(shared_heap_at(link));
    }
}

static void discard_those_of_other_threads(void) {
    for (membership *own = own_memberships; own; own = own->next_of_thread) {
        own->is_forking = true;
    }
    for (list_link *link = memberships.first; link;) {
        membership *const next = membership_at(link);
        link = link->next;
        if (next->is_forking) {
            next->is_forking = false;
        } else {
            discard(next);
        }
    }
}

void memberships_after_fork(bool is_child) {
    for (list_link *link = shared_heaps.first; link; link = link->next) {
        gc_heap *const heap = shared_heap_at(link);
        const membership *const own = find_own(heap);
        if (is_child) {
            listed_at(link)->pins = 0;
            crew_after_fork_in_child(heap, own ? &own->member : NULL);
        } else {
            crew_after_fork_in_parent(heap);
        }
    }
    if (is_child) {
        discard_those_of_other_threads();
        lock_forget_waiters(&membership_lock);
        known_threads = thread_is_known;
    }
    unlock_memberships();
}
