/* The calls on use counts (gengc/uses.h), of which gc.hpp is made. */
#include "base/image.h"
#include "calls/allocate.h"
#include "calls/destroy.h"
#include "calls/host.h"

#include <stdlib.h>

static const char MAKE[] = "gengc::make";
static const char POINTER[] = "gengc::ptr";

/* ---- Making an object. */

/* It takes the cell that was freed last, which is likely to be cached. */
ALWAYS_INLINE bool try_new(call_path path, size_t size, gc_class *type, gc_control **made) {
    mutator_state *const mutator = path.mutator;
    if (UNLIKELY(size > MEDIUM_PAYLOAD_MAX || !__atomic_load_n(&type->state, __ATOMIC_ACQUIRE) ||
                 type->alignment > GRANULE_SIZE || mutator->exposed.budget.bytes <= 0 ||
                 !owned_may_make(&mutator->owned, type))) {
        return false;
    }
    const size_class class_index = nursery_class(&mutator->nursery, size);
    cell_supply *const supply = &mutator->exposed.supplies[class_index];
    if (UNLIKELY(supply->next == supply->limit) ||
        (UNLIKELY(mutator->labels) &&
         (path.tier != TIER_ANY ||
          !label_set_inline(mutator->labels, supply->limit[-1], (label){.name = type->label})))) {
        return false;
    }
    node *const fresh = supply_take_last(supply);
    budget_spend(&mutator->budget, mutator->exposed.cell_size[class_index]);
    owned_count(&mutator->owned, 1, mutator->exposed.cell_size[class_index]);
    *made = owned_begin(&mutator->owned, fresh, 0, size, type);
    if (supply->next < supply->limit) {
        __builtin_prefetch(supply->limit[-1], 1);
    }
    return true;
}

static bool destructors_wait(const gc_heap *heap) {
    return finalizers_are_due(&heap->finalizers) && destructors_waiting(&heap->finalizers) > 0;
}

static bool run_waiting_destructors(gc_heap *heap) {
    const bool waits = destructors_wait(heap);
    if (waits) {
        finalizers_run_destructors(&heap->finalizers, &heap->mutator, SIZE_MAX);
        scheduler_catch_up(heap);
    }
    return waits;
}

/* Lets the mutator go on unchecked, but for its next gengc::make if that has destructors to run. */
static void allow_more(gc_heap *heap) {
    ownership_state *const ownership = &heap->ownership;
    owned_state *const owned = &mutator_of_call(&heap->mutator)->owned;
    ownership_gather_young(ownership, owned);
    const bool looks = option_of(heap, GC_OPT_AUTO) && finalizers_are_automatic(&heap->finalizers);
    const bool is_due = looks && ownership_young_are_due(ownership);
    owned_allow(owned,
                (owned_terms){.first_word = ownership_first_word(ownership),
                              .growth = (ptrdiff_t)scheduler_owned_until_look(heap),
                              .makes_parts = true,
                              .makes_objects = !is_due && !destructors_wait(heap),
                              .records = looks && !is_due &&
                                         ownership_wants_young(ownership, statistics_allocated(heap))});
}

/* Gives the suspects that the caller is to look at, once it has given up the lock. */
static gc_control *new_locked(const allocation *asked, const gc_class *type, control_list *suspects) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call(MAKE);
    if (!heap || !alignment_argument(MAKE, asked->alignment)) {
        return heap ? NULL : report_failure(GC_ERR_NO_HEAP);
    }
    ownership_set_hooks(&heap->ownership, &destruction_hooks);
    scheduler_before_owned(heap, !destroy_is_under_way());
    const bool may_destroy = !type->is_part && !destroy_is_under_way() &&
                             finalizers_are_automatic(&heap->finalizers) &&
                             !finalizer_is_running_here(&heap->finalizers, &heap->mutator);
    if (may_destroy) {
        run_waiting_destructors(heap);
    }
    node *fresh = allocate_node_locked(heap, asked);
    /* The collection that found no room may have left objects which only wait for their destructors. */
    if (!fresh && may_destroy && run_waiting_destructors(heap)) {
        fresh = allocate_node_locked(heap, asked);
    }
    if (!fresh) {
        return NULL;
    }
    /* While one thread runs the waiting destructors, the others must not make dead cycles without end. */
    if (may_destroy && finalizer_is_running(&heap->finalizers)) {
        *suspects = ownership_take_suspects(&heap->ownership);
    }
    if (may_destroy && !suspects->items) {
        *suspects = ownership_take_due_young(&heap->ownership, statistics_allocated(heap));
    }
    allow_more(heap);
    return node_turn_owned(&mutator_of_call(&heap->mutator)->owned, &heap->graph, fresh, type);
}

/* Of two threads that start one at once, the second frees its own. */
static void start_default_heap(void) {
    gc_heap *const started = current_heap_join_anew() ? NULL : gc_heap_new("shared=on");
    if (started && !host_offer_implicit(started)) {
        gc_heap_free(started);
    }
}

static NEVER_INLINE gc_control *new_checked(size_t size, gc_class *type, const void *site) {
    if (!gc_heap_current()) {
        start_default_heap();
    }
    if (!class_register(type)) {
        report(current_reporter(), GC_ERR_NO_MEMORY, MAKE,
               "%s is past the limit of %d classes for one process", type->label, CLASSES_MAX);
        return report_failure(GC_ERR_NO_MEMORY);
    }
    const allocation asked = {MAKE,
                              size,
                              type->alignment,
                              .is_held_by_caller = true,
                              .is_owned = true,
                              .made = {type->label, site}};
    control_list suspects = {0};
    gc_control *const made = new_locked(&asked, type, &suspects);
    if (suspects.items) {
        destroy_cycles(heap_around(made), suspects);
    }
    return made;
}

static NEVER_INLINE gc_control *new_any(size_t size, gc_class *type, const void *site) {
    gc_control *made = NULL;
    return TRY_ANY_ALLOCATION(try_new(path, size, type, &made)) ? made : new_checked(size, type, site);
}

static NEVER_INLINE gc_control *new_inline_shared(size_t size, gc_class *type, const void *site) {
    gc_control *made = NULL;
    return LIKELY(TRY_SHARED(TIER_INLINE, try_new(path, size, type, &made))) ? made
                                                                             : new_any(size, type, site);
}

gc_control *gc_use_new(size_t size, gc_class *type) {
    gc_control *made = NULL;
    return current_thread ? new_inline_shared(size, type, CALLER.site)
           : LIKELY(TRY_UNSHARED(TIER_INLINE, try_new(path, size, type, &made)))
               ? made
               : new_any(size, type, CALLER.site);
}

void *gc_use_object(const gc_control *control) {
    return control_extent(control).address;
}

const gc_class *gc_use_class(const gc_control *control) {
    return control_class(control);
}

void gc_use_disarm(gc_control *control) {
    control_disarm(control);
}

/* ---- Counting. */

bool gc_use_may_count(gc_control *control) {
    return control_may_be_counted(control);
}

static void require_counting(gc_control *control) {
    if (!control_may_be_counted(control)) {
        fputs("gengc: a gengc::ptr is copied on a thread that does not have its heap current. For threads to "
              "share objects, give that heap the option shared=on, or leave out gc_init\n",
              stderr);
        abort();
    }
}

/* Changing the word by nothing puts this thread's earlier moves before any proof that comes later. The
 * thread of a heap that is not shared makes its proofs itself. */
void gc_use_await(gc_control *control) {
    const uint64_t word = gengc_word_of(control);
    if (!(word & GENGC_SHARED) && gengc_is_own(&current_mutator->exposed, word)) {
        return;
    }
    while (__atomic_fetch_add(&control->word, 0, __ATOMIC_SEQ_CST) & GENGC_WATCHED) {
        proof_lock();
        proof_unlock();
    }
}

/* The end of a heap destroys no part, and a container may have to copy its allocator in order to end. */
bool gc_use_confirm(gc_control *control) {
    if (control_has(control, GENGC_ORPHANED) && (control_is_proxy(control) || !control_is_part(control))) {
        __atomic_fetch_sub(&control->word, 1, __ATOMIC_RELAXED);
        report(current_reporter(), GC_ERR_POINTER, POINTER,
               "the pointer that is copied belongs to no heap, but to one that is gone");
        return false;
    }
    require_counting(control);
    if (control_has(control, GENGC_WATCHED)) {
        gc_use_await(control);
    }
    return true;
}

/* The current heap, if the address lies in that. Otherwise NULL, after a report. */
static gc_heap *heap_that_has(const void *address) {
    gc_heap *const heap = heap_for_call(POINTER);
    if (heap && heap != heap_around(address)) {
        report(&heap->graph.errors, GC_ERR_POINTER, POINTER, "the object at %p belongs to another heap",
               address);
        return NULL;
    }
    return heap;
}

static bool revive_checked(gc_control *control) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_that_has(control);
    proof_lock();
    const bool lives = heap && tie_revive(&heap->ties, control);
    proof_unlock();
    return lives;
}

bool gc_use_revive(gc_control *control) {
    for (;; gc_use_await(control)) {
        uint64_t word = control_word(control);
        if (word & (GENGC_ORPHANED | GENGC_EXPIRED | GENGC_DISARMED) || !control_is_living(control)) {
            return false;
        }
        require_counting(control);
        if (word & (GENGC_TIED | GENGC_ON_TRIAL)) {
            return revive_checked(control);
        }
        if (!(word & GENGC_WATCHED) && gengc_uses_in(word) > 0 &&
            __atomic_compare_exchange_n(&control->word, &word, word + 1, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_RELAXED)) {
            return true;
        }
    }
}

void gc_use_drop(gc_control *control) {
    destroy_drop_use(control);
}

void gc_use_end(gc_control *control) {
    destroy_unused(control);
}

void gc_use_free(gc_control *control) {
    destroy_control(control);
}

/* ---- From raw pointers. */

static gc_control *owned_around(const gc_heap *heap, const void *address) {
    return heap ? node_as_control(node_owning(&heap->graph.space, address)) : NULL;
}

gc_control *gc_use_storage(const void *address) {
    gc_control *const found = owned_around(heap_around(address), address);
    return found && control_is_part(found) && !control_has_destructor(found) ? found : NULL;
}

static NEVER_INLINE gc_control *use_checked(const void *pointer) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_that_has(pointer);
    node *found = NULL;
    if (!heap || !value_argument(&heap->mutator, POINTER, pointer, &found) || !found) {
        return NULL;
    }
    ownership_set_hooks(&heap->ownership, &destruction_hooks);
    proof_lock();
    gc_control *const control = tie_use(&heap->ties, found);
    proof_unlock();
    if (!control) {
        node_pin(&heap->graph, found);
    }
    scheduler_after_call(heap);
    return control;
}

/* An object whose destructor is running cannot be revived, so a pointer to it is only stored. */
gc_control *gc_use_of(const void *pointer) {
    const gc_heap *const heap = heap_around(pointer);
    gc_control *const owned = owned_around(heap, pointer);
    if (owned && !control_has(owned, GENGC_TIED)) {
        return control_uses(owned) > 0 && gengc_use_add(owned) ? owned : NULL;
    }
    if (!heap && !address_is_static_or_local(pointer)) {
        report(current_reporter(), GC_ERR_POINTER, POINTER,
               "%p is not collected, static or on this thread's stack, so nothing will free it: write "
               "gengc::make<T>(...) or gengc::adopt(new T), or give a deleter",
               pointer);
    }
    return heap ? use_checked(pointer) : NULL;
}
