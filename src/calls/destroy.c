#include "calls/destroy.h"

enum {
    /* Destructors nest this deep. What dies below waits until the deepest has returned. */
    NESTING_MAX = 200,
    /* Destructors that make more objects could keep a heap from ending. */
    LAST_ROUNDS = 16
};

static _Thread_local struct {
    size_t depth;
    size_t ran;
    control_list too_deep;
    bool is_late; /* the thread is where destructors may run, so finalizers=manual defers nothing */
} destruction TLS_MODEL;

bool destroy_is_under_way(void) {
    return destruction.depth > 0;
}

/* ---- Freeing the memory. */

/* A search pins objects while threads are stopped, so one that is busy may trust the number of weaks. */
ALWAYS_INLINE bool try_free(call_path path, gc_control *control, uint32_t weaks) {
    mutator_state *const mutator = path.mutator;
    node *const dead = control_as_node(control);
    if (UNLIKELY(address_of(mutator->map, id_of(dead)) != (uintptr_t)dead ||
                 __atomic_load_n(&control->weaks, __ATOMIC_ACQUIRE) != weaks ||
                 (node_state(dead) & (NODE_COUNT_ONE - 1)) != NODE_OWNED ||
                 !mutator->budget.terms.allocates ||
                 (mutator->graph->space.has_frozen_blocks && block_of(dead)->is_frozen))) {
        return false;
    }
    const size_class class_index = class_at(mutator->map, id_of(dead));
    const bool may_overflow = !path.is_shared && path.tier == TIER_ANY;
    if (!may_overflow &&
        UNLIKELY(!supply_has_room(&mutator->exposed.supplies[class_index]) || mutator->nursery.is_thrifty)) {
        return false;
    }
    owned_count(&mutator->owned, -1, mutator->exposed.cell_size[class_index]);
    dead->state = 0;
    if (may_overflow) {
        nursery_recycle(&mutator->nursery, class_index, dead);
    } else {
        supply_add(&mutator->exposed.supplies[class_index], dead);
    }
    return true;
}

static bool free_checked(gc_heap *heap, gc_control *control) {
    LOCK_AND_JOIN_IF(false);
    if (current_mutator->heap == heap) {
        ownership_free(&heap->ownership, control);
    }
    return current_mutator->heap == heap;
}

void destroy_control(gc_control *control) {
    gc_heap *const heap = heap_around(control);
    if (current_heap() != heap || (!TRY_ANY(try_free(path, control, 0)) && !free_checked(heap, control))) {
        ownership_post(&heap->ownership, POSTED_FREE, control);
    }
}

static NEVER_INLINE void drop_weak_any(gc_control *control) {
    if (!TRY_ANY(try_free(path, control, 1)) && gengc_change_weaks(control, -1) == 1) {
        destroy_control(control);
    }
}

ALWAYS_INLINE void drop_weak(gc_control *control) {
    if (!(current_thread ? TRY_SHARED(TIER_INLINE, try_free(path, control, 1))
                         : TRY_UNSHARED(TIER_INLINE, try_free(path, control, 1)))) {
        drop_weak_any(control);
    }
}

/* ---- The last use. */

ALWAYS_INLINE void run_destructor(const gc_control *control) {
    destruction.ran++;
    control_class(control)->destroy(gengc_object_of(control));
}

static NEVER_INLINE void destroy_too_deep(void) {
    while (destruction.too_deep.count > 0) {
        gc_control *const next = destruction.too_deep.items[--destruction.too_deep.count];
        run_destructor(next);
        drop_weak_any(next);
    }
    control_list_free(&destruction.too_deep);
}

/* Runs the destructor, and drops a weak. */
ALWAYS_INLINE void destroy_nested(gc_control *control) {
    if (UNLIKELY(destruction.depth >= NESTING_MAX) && control_list_add(&destruction.too_deep, control)) {
        return;
    }
    destruction.depth++;
    run_destructor(control);
    if (UNLIKELY(destruction.too_deep.count > 0)) {
        destroy_too_deep();
    }
    destruction.depth--;
    drop_weak(control);
}

bool control_may_be_counted(gc_control *control) {
    const gc_heap *const heap = heap_around(control);
    if (!control_has(control, GENGC_SHARED) && ownership_first_word(&heap->ownership) & GENGC_SHARED) {
        control_set(control, GENGC_SHARED | GENGC_WEAKLY_HELD);
    }
    return control_has(control, GENGC_SHARED | GENGC_ORPHANED) || current_mutator->heap == heap;
}

/* Returns whether it was the last. */
static bool count_one_less(gc_control *control) {
    return (control_may_be_counted(control) ||
            !ownership_post(&heap_around(control)->ownership, POSTED_DROP, control)) &&
           gengc_uses_in(__atomic_sub_fetch(&control->word, 1, __ATOMIC_ACQ_REL)) == 0;
}

/* Runs the destructor, if there is one, and drops a weak. */
ALWAYS_INLINE void destroy_now(gc_control *control) {
    if (control_class(control)->destroy) {
        destroy_nested(control);
    } else {
        drop_weak(control);
    }
}

/* The only use of an object that nothing pins needs no atomic change. Whoever would pin it or give it a flag
 * stops the threads first. */
ALWAYS_INLINE bool try_drop_only_use(call_path path, gc_control *control) {
    const bool is_pinned = __atomic_load_n(&control->weaks, __ATOMIC_ACQUIRE) != 1;
    const uint64_t word = control_word(control);
    const uint64_t harmless = GENGC_HAS_USES | GENGC_APART | GENGC_SUSPECTED;
    if (UNLIKELY(is_pinned ||
                 (word | harmless) != (ownership_first_word(&path.mutator->heap->ownership) | harmless) ||
                 !finalizers_are_automatic(&path.mutator->heap->finalizers))) {
        return false;
    }
    __atomic_store_n(&control->word, word - 1, __ATOMIC_RELAXED);
    return true;
}

static NEVER_INLINE void drop_use_any(gc_control *control) {
    if (count_one_less(control)) {
        destroy_unused(control);
    }
}

void destroy_drop_use(gc_control *control) {
    if (LIKELY(current_thread && TRY_SHARED(TIER_INLINE, try_drop_only_use(path, control)))) {
        destroy_now(control);
    } else {
        drop_use_any(control);
    }
}

typedef enum { FATE_DESTROYED, FATE_KEPT, FATE_POSTED } fate;

static fate fate_of_tied(gc_heap *heap, gc_control *control) {
    LOCK_AND_JOIN_IF(false);
    if (current_mutator->heap == heap) {
        return tie_note_unused(&heap->ties, control) ? FATE_DESTROYED : FATE_KEPT;
    }
    return ownership_post(&heap->ownership, POSTED_UNUSED, control) ? FATE_POSTED : FATE_KEPT;
}

/* The use comes back for a moment if the end has come too soon: a store that gives the object to the C
 * interface may still be in its buffer, and a process with one thread counts without asking whose heap it is.
 */
static NEVER_INLINE void destroy_unused_any(gc_control *control) {
    gc_heap *const heap = heap_around(control);
    if (!control_may_be_counted(control) ||
        (current_mutator->heap == heap && stores_are_waiting(&current_mutator->stores))) {
        __atomic_add_fetch(&control->word, 1, __ATOMIC_RELAXED);
        stores_apply_if_waiting(current_mutator);
        if (!count_one_less(control)) {
            return;
        }
    }
    const fate end = control_has(control, GENGC_TIED)       ? fate_of_tied(heap, control)
                     : control_has(control, GENGC_DISARMED) ? FATE_KEPT
                                                            : FATE_DESTROYED;
    if (end == FATE_KEPT || (end == FATE_DESTROYED && !control_has_destructor(control))) {
        drop_weak_any(control);
    } else if (end == FATE_DESTROYED && (control_is_part(control) || destruction.is_late ||
                                         finalizers_are_automatic(&heap->finalizers) ||
                                         !ownership_post(&heap->ownership, POSTED_DOOMED, control))) {
        destroy_nested(control);
    }
}

void destroy_unused(gc_control *control) {
    const mutator_state *const mutator = current_mutator;
    const uint64_t word = gengc_word_of(control);
    const uint64_t kind = word & (GENGC_SHARED | GENGC_ORPHANED | GENGC_TIED | GENGC_DISARMED);
    const gc_heap *const heap = kind == GENGC_SHARED                                 ? heap_around(control)
                                : kind == 0 && gengc_is_own(&mutator->exposed, word) ? mutator->heap
                                                                                     : NULL;
    if (UNLIKELY(!heap || stores_are_waiting(&mutator->stores) ||
                 !finalizers_are_automatic(&heap->finalizers))) {
        destroy_unused_any(control);
    } else {
        destroy_now(control);
    }
}

/* ---- Cycles. Once the uses that close them are empty, the counts destroy the rest: each object after its
 * holders, and none that a destructor has given a new use. */

static void break_all(use_graph *graph, bool regardless, ownership_state *ownership) {
    control_list emptied = {0};
    bool needs_suspects = !regardless;
    for (size_t at = 0; at < graph->queued;) {
        /* A destructor may start the first thread, or make the heap shared. */
        if (needs_suspects && !GENGC_IS_ALONE && ownership_first_word(ownership) & GENGC_SHARED) {
            needs_suspects = false;
            use_graph_suspect(graph, ownership);
        }
        stores_apply_if_waiting(current_mutator);
        use_graph_break(graph, &at, regardless, &emptied);
        if (emptied.count > 0) {
            ownership_note_cycles(ownership);
        }
        while (emptied.count > 0) {
            gengc_use_drop(emptied.items[--emptied.count]);
        }
    }
    control_list_free(&emptied);
}

/* What has been freed must stop counting as taken at once, or makers could fill its place unnoticed. */
static void drop_pins(ownership_state *ownership, control_list pinned) {
    for (size_t first = 0; first < pinned.count; first += OWNED_PER_LOOK) {
        const size_t count = min_size(pinned.count - first, OWNED_PER_LOOK);
        for (size_t i = first; i < first + count; i++) {
            drop_weak(pinned.items[i]);
        }
        ownership_note_taken(ownership, -(ptrdiff_t)count);
    }
    control_list_free(&pinned);
}

void destroy_cycles(gc_heap *heap, control_list pinned) {
    KEEP_ERRNO;
    NO_CANCELLATION;
    const bool was_late = destruction.is_late;
    destruction.is_late = true;
    ownership_note_taken(&heap->ownership, (ptrdiff_t)pinned.count);
    use_graph graph = use_graph_of(pinned);
    use_graph_reach_living(&graph);
    use_graph_order(&graph);
    break_all(&graph, false, &heap->ownership);
    for (size_t i = 0; i < graph.count; i++) {
        gc_control *const spared = graph.members[i].control;
        if ((graph.members[i].is_broken || control_has(spared, GENGC_UNHELD)) && control_is_living(spared)) {
            control_clear(spared, GENGC_EXPIRED | GENGC_UNHELD);
            ownership_note_garbage(&heap->ownership);
        }
    }
    use_graph_free(&graph);
    drop_pins(&heap->ownership, pinned);
    destruction.is_late = was_late;
}

static size_t destroy_waiting(gc_heap *heap, size_t most) {
    const size_t ran_before = destruction.ran;
    const bool was_late = destruction.is_late;
    destruction.is_late = true;
    size_t left = min_size(most, ownership_waiting(&heap->ownership));
    for (gc_control *next; left > 0 && (next = ownership_take(&heap->ownership, POSTED_DOOMED)); left--) {
        destroy_nested(next);
        ownership_note_garbage(&heap->ownership);
    }
    if (left > 0) {
        destroy_cycles(heap, ownership_take_suspects(&heap->ownership));
    }
    destruction.is_late = was_late;
    return destruction.ran - ran_before;
}

/* ---- The end of the heap. */

/* Another thread may be dropping the last use, and then runs the destructor itself. */
static void destroy_if_living(gc_control *control) {
    uint64_t word = control_word(control);
    while (!control_is_part(control) && control_has_destructor(control) && !(word & GENGC_DISARMED) &&
           (gengc_uses_in(word) > 0 || word & GENGC_TIED)) {
        if (__atomic_compare_exchange_n(&control->word, &word, word | GENGC_DISARMED, true, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE)) {
            control_pin(control);
            destroy_nested(control);
            return;
        }
    }
}

/* Holders go first here too, as far as their uses can be seen. */
static void destroy_living(gc_heap *heap) {
    const bool was_late = destruction.is_late;
    destruction.is_late = true;
    for (size_t round = 0, ran = SIZE_MAX; round < LAST_ROUNDS && ran != destruction.ran; round++) {
        ran = destruction.ran;
        ties_apply_posted(&heap->ties, WORK_UNBOUNDED);
        destroy_waiting(heap, SIZE_MAX);
        const control_list armed = ties_pin_living(&heap->ties);
        ownership_note_taken(&heap->ownership, (ptrdiff_t)armed.count);
        use_graph graph = use_graph_of(armed);
        use_graph_order(&graph);
        break_all(&graph, true, &heap->ownership);
        for (size_t i = 0; i < graph.queued; i++) {
            destroy_if_living(graph.members[graph.queue[i]].control);
        }
        for (size_t i = 0; graph.queued == 0 && i < armed.count; i++) {
            destroy_if_living(armed.items[i]);
        }
        use_graph_free(&graph);
        drop_pins(&heap->ownership, armed);
    }
    destruction.is_late = was_late;
}

const ownership_hooks destruction_hooks = {destroy_waiting, destroy_living};

static void finish_posted(ownership_state *ownership) {
    static void (*const finish[POSTED_KINDS])(gc_control *) = {[POSTED_DROP] = destroy_drop_use,
                                                               [POSTED_UNUSED] = drop_weak_any,
                                                               [POSTED_FREE] = destroy_control,
                                                               [POSTED_DOOMED] = drop_weak_any,
                                                               [POSTED_SUSPECT] = drop_weak_any};
    for (posted_kind kind = 0; kind < POSTED_KINDS; kind++) {
        for (gc_control *next; (next = ownership_take(ownership, kind));) {
            finish[kind](next);
        }
    }
}

void destroy_orphan_all(gc_heap *heap, void (*bury)(gc_heap *heap)) {
    if (!heap_has_owned(heap)) {
        bury(heap);
        return;
    }
    scheduler_abandon_search(heap);
    ownership_unpin_all(&heap->ownership, ownership_take_young(&heap->ownership));
    for (node *next = NULL; (next = space_node_after(&heap->graph.space, next));) {
        if (node_is_owned(next)) {
            control_set(node_as_control(next), GENGC_ORPHANED);
        }
    }
    for (list_link *link = heap->ties.all.first; link; link = link->next) {
        control_set(tie_at(link)->control, GENGC_ORPHANED | GENGC_DISARMED);
    }
    ownership_end(&heap->ownership, bury);
    for (list_link *link = heap->ties.all.first; link; link = link->next) {
        drop_weak_any(tie_at(link)->control);
    }
    finish_posted(&heap->ownership);
    ownership_release(&heap->ownership);
}
