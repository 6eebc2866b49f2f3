#include "calls/call.h"

_Thread_local mutator_state *current_mutator TLS_MODEL = &no_mutator;

/* The inline cases read this by its name, in gengc/inline.h. */
#ifndef GENGC_PLUGIN
__attribute__((visibility("default")))
#endif
__attribute__((used)) _Thread_local gengc_mutator *gc_mutator TLS_MODEL = &no_mutator.exposed;

/* ---- The current heap, and its lock. */

static void act_through(mutator_state *mutator, thread_state *thread) {
    current_mutator = mutator;
    current_thread = thread;
    gc_mutator = &mutator->exposed;
}

/* Leaving comes first, because entering frees the thread's parts of heaps that have ended. */
void current_heap_change(gc_heap *heap) {
    if (current_thread && current_heap() != heap) {
        attachment_leave(current_thread);
    }
    act_through(heap && !is_shared(heap) ? &heap->mutator : &no_mutator, NULL);
    if (heap && is_shared(heap)) {
        current_thread = attachment_enter(heap);
    }
}

heap_choice current_heap_borrow(gc_heap *heap) {
    const heap_choice before = {current_heap(), is_guest(), thread_has_chosen()};
    current_heap_change(heap);
    return before;
}

/* A guest's heap may have ended meanwhile, so it is not followed. */
void current_heap_restore(const heap_choice *before) {
    thread_set_chosen(before->has_chosen);
    current_heap_change(before->is_guest ? NULL : before->heap);
    if (before->is_guest) {
        act_through(&no_mutator, guest_thread);
    }
}

static NEVER_INLINE bool reach_as_guest(bool may_join) {
    for (;;) {
        if (!current_thread && may_join) {
            act_through(&no_mutator, guest_join());
        }
        if (!current_thread || guest_begin_call()) {
            return current_thread != NULL;
        }
        act_through(&no_mutator, NULL);
        guest_depart();
    }
}

bool current_heap_reach(bool may_join) {
    return current_thread ? current_thread != guest_thread || reach_as_guest(may_join)
                          : !current_mutator->heap && reach_as_guest(may_join);
}

bool current_heap_join_anew(void) {
    current_heap_restore(&(heap_choice){.is_guest = true});
    const bool has_joined = current_heap_reach(true);
    if (has_joined) {
        guest_end_call();
    }
    return has_joined;
}

NEVER_INLINE void call_lock(bool may_join) {
    if (current_heap_reach(may_join)) {
        gc_heap *const heap = current_thread->mutator.heap;
        scheduler_lock(heap, current_thread);
        act_through(&heap->mutator, NULL);
    }
}

/* Giving up the lock still uses the heap afterwards, so a guest's call ends last. */
NEVER_INLINE void call_unlock(void) {
    gc_heap *const heap = current_mutator->heap;
    act_through(&no_mutator, thread_of_call(heap));
    const bool is_guests_call = current_heap_may_end();
    scheduler_unlock(heap);
    if (is_guests_call) {
        guest_end_call();
    }
}

/* The program's code may have made another heap current. */
static void relock(gc_heap *heap) {
    if (current_heap() != heap) {
        /* The thread is attached already, so this cannot fail. */
        current_heap_change(heap);
    }
    if (current_mutator != &heap->mutator) {
        call_lock(false);
    }
}

bool current_heap_share(gc_heap *heap) {
    static const sharing_hooks hooks = {call_unlock, relock, scheduler_after_thread_end,
                                        scheduler_after_fork};
    const bool is_current = current_heap() == heap;
    if (is_current) {
        scheduler_promote_all(heap);
    }
    return sharing_start(heap, &hooks, is_current);
}

bool current_heap_unshare(gc_heap *heap) {
    thread_state *const thread = current_heap() == heap ? current_thread : NULL;
    /* An error handler that runs meanwhile must not find the thread's state, which is about to be freed. */
    current_thread = thread ? NULL : current_thread;
    const bool has_ended = sharing_end(heap, false);
    if (thread) {
        act_through(has_ended ? &heap->mutator : &no_mutator, has_ended ? NULL : thread);
    }
    if (has_ended) {
        const settings options = heap->options;
        scheduler_set_options(heap, &options);
    }
    return has_ended;
}

/* ---- The checks of arguments. */

gc_heap *heap_argument(const char *call) {
    gc_heap *const heap = current_mutator->heap;
    if (!heap) {
        report(NULL, GC_ERR_NO_HEAP, call, "this thread has no heap: call gc_init or gc_heap_use first");
    }
    return heap;
}

/* The call may keep the object, or give it links. */
static node *tied_if_owned(gc_heap *heap, node *found) {
    return found && UNLIKELY(node_is_owned(found)) ? tie_owned(&heap->ties, found) : found;
}

static bool is_being_destroyed(const node *found) {
    return node_is_owned(found) && control_uses(node_as_control(found)) == 0;
}

place place_of(const mutator_state *mutator, const void *address) {
    node *found = cell_around(mutator->map, address);
    if (found && node_has(found, NODE_PLAIN) && (uintptr_t)address >= (uintptr_t)(found + 1) &&
        !poison_is_watched()) {
        return (place){IN_OBJECT, found};
    }
    const page_map_entry *const entry = page_map_find((uintptr_t)address);
    if (!entry || !mutator->graph ||
        !page_map_entry_is_of(entry, tenant_of(space_map(&mutator->graph->space)))) {
        return (place){.lies = entry ? IN_OTHER_HEAP : OUTSIDE_HEAPS};
    }
    do {
        found = node_around(&mutator->graph->payloads, address);
    } while (threads_meet_owner(mutator->heap, found));
    if (!found || node_is_dead(found) || is_being_destroyed(found)) {
        return (place){.lies = found ? IN_DEAD_OBJECT : IN_NO_OBJECT};
    }
    found = tied_if_owned(mutator->heap, found);
    return (place){found ? IN_OBJECT : IN_DEAD_OBJECT, found};
}

static const char *what_it_is(const graph_state *graph, const void *pointer) {
    const address_map_state *const map = space_map(&graph->space);
    if (!pointer) {
        return "NULL, not an object";
    }
    if (pointer == GC_ROOT) {
        return "GC_ROOT, which is only for parent arguments";
    }
    const node *const around = node_around(&graph->payloads, pointer);
    if (around && node_is_owned(around) && payload_of(&graph->space, around) == pointer) {
        return "an object of gengc::make that is gone, or that there is no memory to take into the C "
               "interface";
    }
    if (around) {
        return node_is_dead(around) ? "a dead object, which only its destructor may read and write"
                                    : "an interior pointer, not the start of an object";
    }
    if (address_is_node(map, (uintptr_t)node_before(pointer))) {
        if (node_has(node_before(pointer), NODE_REMOTE)) {
            return "a stale pointer: gc_realloc moved that object";
        }
        return "a stale pointer: that object was reclaimed, or gc_realloc moved it";
    }
    const page_map_entry *const entry = page_map_find((uintptr_t)pointer);
    if (!entry) {
        return "not an object of this heap: a foreign or stale pointer";
    }
    return page_map_entry_is_of(entry, tenant_of(map))
               ? "not an object of this heap: a stale pointer, or one outside an object's bytes"
               : "not an object of this heap: it points into another heap";
}

node *object_argument(gc_heap *heap, const char *call, const char *role, const void *object) {
    node *found = NULL;
    do {
        found = node_find(&heap->graph.payloads, object);
    } while (UNLIKELY(is_shared(heap)) && threads_meet_owner(heap, found));
    if (!(found = tied_if_owned(heap, found))) {
        report(&heap->graph.errors, GC_ERR_POINTER, call, "%s (%p) is %s", role, object,
               what_it_is(&heap->graph, object));
    }
    return found;
}

node *owner_argument(gc_heap *heap, const char *call, const void *owner) {
    return owner == GC_ROOT ? heap->graph.root : object_argument(heap, call, "parent", owner);
}

node *parent_argument(gc_heap *heap, const char *call, const void *parent) {
    node *const found = owner_argument(heap, call, parent);
    if (found && node_has(found, NODE_TYPED)) {
        report(&heap->graph.errors, GC_ERR_POINTER, call,
               "parent (%p) has the type %s, and so no links: write its field with gc_store or gc_assign, or "
               "allocate into it with gc_make_in or gc_malloc_in",
               parent, fields_type(found)->description.name);
        return NULL;
    }
    return found;
}

bool value_argument(const mutator_state *mutator, const char *call, const void *value, node **found) {
    const place where = place_of(mutator, without_tag((uintptr_t)value));
    *found = where.owner;
    if (where.lies != IN_OTHER_HEAP && where.lies != IN_DEAD_OBJECT) {
        return true;
    }
    if (heap_argument(call)) {
        report(&mutator->graph->errors, GC_ERR_POINTER, call, "the value (%p) points into %s", value,
               where.lies == IN_OTHER_HEAP ? "another heap" : "a dead object, which nothing can revive");
    }
    return false;
}

/* The address is in this heap, and in no object. It is usually the thread that made the move which assigns.
 */
static node *moved_from(gc_heap *heap, const void *address) {
    node *found = NULL;
    do {
        found = moves_find(&mutator_of_call(&heap->mutator)->moves, &heap->graph.space, address);
        found = found ? found : threads_find_move(heap, address);
    } while (threads_meet_owner(heap, found));
    return found;
}

node *replaced_value(gc_heap *heap, const void *value) {
    const place where = place_of(&heap->mutator, without_tag((uintptr_t)value));
    return where.lies == IN_NO_OBJECT ? moved_from(heap, value) : where.owner;
}

node *replaced_object(gc_heap *heap, const void *object) {
    node *const found = tied_if_owned(heap, node_find(&heap->graph.payloads, object));
    return found || place_of(&heap->mutator, object).lies != IN_NO_OBJECT ? found : moved_from(heap, object);
}

node *replaced_argument(gc_heap *heap, const char *call, const char *role, const void *object) {
    node *const found = replaced_object(heap, object);
    return found && !threads_meet_owner(heap, found) ? found : object_argument(heap, call, role, object);
}

gc_error report_no_memory(gc_heap *heap, const char *call, const char *wanted) {
    const pages_state *const pages = &heap->graph.space.pages;
    scheduler_note_refusal(heap, 0);
    if (pages->hard_limit) {
        report(&heap->graph.errors, GC_ERR_NO_MEMORY, call,
               "out of memory for %s: the heap holds %zu bytes, and its hard_limit is %zu", wanted,
               pages_limited(pages), pages->hard_limit);
    } else {
        report(&heap->graph.errors, GC_ERR_NO_MEMORY, call, "out of memory for %s: the heap holds %zu bytes",
               wanted, pages_committed(pages));
    }
    report_failure(GC_ERR_NO_MEMORY);
    return GC_ERR_NO_MEMORY;
}
