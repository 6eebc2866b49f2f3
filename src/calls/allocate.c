#include "calls/allocate.h"

#include "base/thread.h"
#include "weak/containers.h"

#include <stdio.h>

/* No payload moves to save less than this. */
enum { SHRINK_BYTES_MIN = 64 };

/* ---- Without the checked tier. */

/* The inline tiers that `allocate` has no room for. The functions below are copies of this one, each with as
 * few arguments as will do, since they then need no registers saved. */
ALWAYS_INLINE void *allocate_inline(bool is_shared, size_t size, void *parent, label made, const char *call,
                                    bool zeroed) {
    void *object = NULL;
    if (LIKELY(is_shared
                   ? TRY_SHARED(TIER_INLINE, try_allocate_inline(path, size, parent, made, zeroed, &object))
                   : TRY_UNSHARED(TIER_LABELLED,
                                  try_allocate_inline(path, size, parent, made, zeroed, &object)))) {
        return zeroed ? gengc_zero(object, size) : object;
    }
    return allocate_any(size, parent, made, call, zeroed);
}

NEVER_INLINE void *allocate_inline_shared(size_t size, void *parent, const void *site, const char *call) {
    return allocate_inline(true, size, parent, (label){.site = site}, call, false);
}

NEVER_INLINE void *allocate_inline_shared_zeroed(size_t size, void *parent, label made, const char *call) {
    return allocate_inline(true, size, parent, made, call, true);
}

NEVER_INLINE void *allocate_inline_with_site(size_t size, void *parent, label made, const char *call,
                                             bool zeroed) {
    return allocate_inline(false, size, parent, (label){.site = made.site}, call, zeroed);
}

NEVER_INLINE void *allocate_inline_with_name(size_t size, void *parent, label made, const char *call,
                                             bool zeroed) {
    return allocate_inline(false, size, parent, made, call, zeroed);
}

static NEVER_INLINE void *enter_checked_tier(size_t size, void *parent, label made, const char *call,
                                             bool zeroed) {
    return allocate_checked(
        &(allocation){.call = call, .size = size, .zeroed = zeroed, .parent = parent, .made = made});
}

/* A large payload is zeroed as it is taken, which touches only the pages that need it. Others are zeroed
 * while the thread is busy too, since the heap may end right after if GC_ROOT is all that holds one. */
NEVER_INLINE void *allocate_any(size_t size, void *parent, label made, const char *call, bool zeroed) {
    void *object = NULL;
    if (LIKELY(
            TRY_ANY_ALLOCATION(try_allocate(path, size, parent, made, zeroed, &object) &&
                               (!zeroed || size > MEDIUM_PAYLOAD_MAX || (gengc_zero(object, size), true))))) {
        return object;
    }
    return enter_checked_tier(size, parent, made, call, zeroed);
}

/* Moves a payload to a medium cell of that class, and returns it. The payload is not aligned, and lies in a
 * cell. `kept_bytes` is all its bytes, or 0 for a new node. Only the any tier comes here, and it gets no
 * budget under a quarantine or a sanitizer, so nothing is poisoned. */
ALWAYS_INLINE void *move_to_medium(mutator_state *mutator, node *owner, size_class class_index,
                                   size_t kept_bytes) {
    node *const header = nursery_take_cell(&mutator->nursery, class_index);
    const size_t capacity = mutator->exposed.cell_size[class_index] - sizeof *header;
    const bool was_remote = kept_bytes > 0 && node_has(owner, NODE_REMOTE);
    if (kept_bytes > 0) {
        void *const left = was_remote ? payload_stored_remote(owner)->address : owner + 1;
        moves_replace(
            &mutator->moves, &mutator->nursery, owner,
            (remote_payload){.address = left, .capacity = (uint32_t)kept_bytes, .is_medium = was_remote});
        memcpy(header + 1, left, kept_bytes);
    }
    if (!was_remote) {
        meter_charge(mutator->links->meter, COST_MEDIUM);
        budget_charge_minor(&mutator->budget, node_is_old(owner) ? 0 : COST_MEDIUM);
    }
    budget_spend(&mutator->budget, was_remote ? capacity - kept_bytes : capacity);
    payload_move_to_medium(mutator->payloads, owner, header, capacity);
    return header + 1;
}

void *attach_medium_payload(mutator_state *mutator, node *fresh, size_t size) {
    return move_to_medium(mutator, fresh, nursery_class(&mutator->nursery, size), 0);
}

/* Only a run that the cache may have is taken so. A longer one is worth the scheduler's look. */
remote_payload take_large_payload(call_path path, size_t size, bool zeroed) {
    const budget_state *const budget = &path.mutator->budget;
    const page_request request = {.size = size, .need = REFUSABLE, .zeroed = zeroed};
    const bool is_allowed = size <= (size_t)CACHED_PAGES_MAX * PAGE_BYTES && budget->terms.allocates_large &&
                            budget->left->young_work >= COST_LARGE;
    return is_allowed ? (path.is_shared ? remote_take_stocked : remote_take)(&path.mutator->nursery, request)
                      : (remote_payload){0};
}

void return_large_payload(call_path path, remote_payload large) {
    if (path.is_shared) {
        (void)remote_give_to_stock(&path.mutator->nursery, large);
    } else {
        remote_give(&path.mutator->nursery, large);
    }
}

void *attach_large_payload(mutator_state *mutator, node *fresh, remote_payload large) {
    budget_spend_on_large(&mutator->budget, large.capacity);
    budget_charge_minor(&mutator->budget, COST_LARGE);
    meter_charge(mutator->links->meter, COST_LARGE);
    payload_move(mutator->payloads, fresh, large);
    return large.address;
}

/* For an object that lies in a cell both before and after. It is not worth moving to save less than a
 * quarter, and one that grows gets at least an eighth more. A thread may move only its own young objects
 * without the lock. */
ALWAYS_INLINE bool try_resize(call_path path, void *object, size_t size, void **resized) {
    mutator_state *const mutator = path.mutator;
    if (UNLIKELY(size > MEDIUM_PAYLOAD_MAX || mutator->exposed.budget.bytes <= 0 ||
                 !address_check_inline(mutator->map, (uintptr_t)object))) {
        return false;
    }
    node *const header = node_before(object);
    node *const owner = node_after_header(mutator->map, header);
    const size_t capacity =
        mutator->exposed.cell_size[class_at(mutator->map, id_of(header))] - sizeof *header;
    if (owner && node_has(owner, NODE_TYPED)) {
        return false;
    }
    if (!owner || size <= capacity) {
        *resized = object;
        return owner && size >= capacity - capacity / 4;
    }
    const size_class class_index = nursery_class(
        &mutator->nursery, max_size(size, min_size(capacity + capacity / 8, MEDIUM_PAYLOAD_MAX)));
    if ((path.is_shared && (node_is_old(owner) || !path_may_use(path, owner))) ||
        (owner != header &&
         (payload_stored_remote(owner)->alignment_bits != 0 || payload_stored_remote(owner)->is_in_field)) ||
        !moves_can_replace(&mutator->moves, &mutator->nursery) || !has_medium_cell(mutator, class_index)) {
        return false;
    }
    *resized = move_to_medium(mutator, owner, class_index, capacity);
    return true;
}

/* ---- The heap profile, which only the checked tier feeds: a budget ends before the next sample. */

/* How many like it an allocation of `taken` bytes stands for, or 0. It comes before the scheduler is told of
 * them. A thread's terms may be older than the option, so the interval is passed along. */
static double sample_weight(gc_heap *heap, size_t taken) {
    const size_t interval = (size_t)option_of(heap, GC_OPT_SAMPLE);
    return LIKELY(!interval) ? 0
                             : budget_pick_sample(&mutator_of_call(&heap->mutator)->budget, interval, taken);
}

static uint64_t scaled(size_t amount, double weight) {
    return (uint64_t)((double)amount * weight);
}

/* Most of a sample's cost is in going over the frames, so this is inlined. */
ALWAYS_INLINE void record_sample(gc_heap *heap, node *owner, label made, sample_amount amount) {
    call_stack calls;
    call_stack_read(&calls, made.site);
    mutator_charge_record(&heap->mutator, owner, COST_TABLE);
    sample_add(&heap->graph.metadata, owner, &calls, made.name, amount);
}

static void sample_resized_object(gc_heap *heap, node *object, double weight, size_t capacity_before,
                                  const void *site) {
    const size_t capacity = payload_extent(&heap->graph.space, object).capacity;
    if (capacity < capacity_before) {
        samples_shrink(&heap->graph.metadata, object, (double)capacity / (double)capacity_before);
    } else if (weight > 0) {
        record_sample(heap, object, (label){.site = site},
                      (sample_amount){.bytes = scaled(capacity - capacity_before, weight)});
    }
}

/* ---- The checks of arguments. */

/* False, after a report, for a size past the limit. */
static bool size_is_allowed(const gc_heap *heap, const char *call, size_t size, bool is_typed) {
    if (size <= (is_typed ? TYPED_SIZE_MAX : LARGE_SIZE_MAX)) {
        return true;
    }
    report(&heap->graph.errors, GC_ERR_NO_MEMORY, call, "%zu bytes is past the limit of %s", size,
           is_typed ? "16 GiB for one typed object" : "1 TiB for one object");
    report_failure(GC_ERR_NO_MEMORY);
    return false;
}

void report_no_memory_for_object(gc_heap *heap, const char *call, size_t size) {
    char wanted[64];
    (void)snprintf(wanted, sizeof wanted, "an object of %zu bytes", size);
    scheduler_note_refusal(heap, size);
    report_no_memory(heap, call, wanted);
}

bool alignment_argument(const char *call, size_t alignment) {
    const bool is_power_of_two = count_bits(alignment) == 1;
    if (is_power_of_two && alignment <= LARGE_ALIGNMENT_MAX) {
        return true;
    }
    report(current_reporter(), GC_ERR_OPTION, call,
           "the alignment %zu is %s; allowed: a power of two up to 2 MiB", alignment,
           is_power_of_two ? "too large" : "not a power of two");
    report_failure(GC_ERR_OPTION);
    return false;
}

node *resizable_argument(gc_heap *heap, const char *call, const void *object, size_t size) {
    if (!heap) {
        return report_failure(GC_ERR_NO_HEAP);
    }
    node *const found = object_argument(heap, call, "object", object);
    if (found && (node_has(found, NODE_CONTAINER) || control_of_node(&heap->graph, found))) {
        report(&heap->graph.errors, GC_ERR_POINTER, call,
               "object (%p) is %s, which cannot be resized or cloned", object,
               node_has(found, NODE_CONTAINER) ? "a weak container" : "from gengc::make");
        return report_failure(GC_ERR_POINTER);
    }
    const type_record *const type = found && node_has(found, NODE_TYPED) ? fields_type(found) : NULL;
    if (type && size < type_fixed_size(type)) {
        report(&heap->graph.errors, GC_ERR_OPTION, call,
               "%zu bytes is less than the fixed part of the type %s, which has %zu", size,
               type->description.name, type_fixed_size(type));
        return report_failure(GC_ERR_OPTION);
    }
    return found ? found : report_failure(GC_ERR_POINTER);
}

/* ---- The checked tier of making an object. */

void label_locked(gc_heap *heap, node *object, label given) {
    const bool was_noted = node_has(object, NODE_NOTED);
    heap_flush_labels(heap);
    label_set(&heap->graph.metadata, object, given);
    if (!was_noted && node_has(object, NODE_NOTED)) {
        mutator_charge_record(&heap->mutator, object, COST_TABLE);
    }
}

/* With a quarantine, dead nodes need their labels too, so the label log will not do. */
static void label_new(gc_heap *heap, node *fresh, label made) {
    const bool may_log = !is_shared(heap) && !node_is_old(fresh) && !heap->graph.quarantine.is_on &&
                         label_log_has_room(&heap->new_labels);
    const uintptr_t word = may_log ? label_word_for(&heap->graph.metadata, made) : 0;
    if (word) {
        label_log_add(&heap->new_labels, fresh, word);
    } else {
        label_locked(heap, fresh, made);
    }
}

/* Tells a sanitizer that the program may touch `size` bytes of the payload and no more. The first
 * `kept_bytes` of them stay as they are. */
static void expose(const space_state *space, const node *object, size_t kept_bytes, size_t size,
                   bool zeroed) {
    const extent payload = payload_extent(space, object);
    char *const bytes = payload.address;
    poison_allow(bytes + kept_bytes, excess(size, kept_bytes));
    if (!zeroed) {
        poison_allow_unset(bytes + kept_bytes, excess(size, kept_bytes));
    }
    poison_forbid(bytes + size, payload.capacity - size);
}

static page_request request_for(size_t size, size_t alignment, bool zeroed) {
    return (page_request){.size = size + payload_redzone(),
                          .alignment = (uint32_t)alignment,
                          .need = REFUSABLE,
                          .zeroed = zeroed};
}

/* `verify` searches payloads for pointers, and must not find those that an earlier object left there. */
static bool zeroes_everything(const gc_heap *heap) {
    return option_of(heap, GC_OPT_VERIFY) != 0;
}

static node *new_node(gc_heap *heap, size_class class_index, const allocation *request) {
    mutator_state *const mutator = mutator_of_call(&heap->mutator);
    if (request->is_owned) {
        return node_new_for_owner(&mutator->nursery, class_index);
    }
    return is_incremental(heap) && !is_shared(heap)
               ? nursery_new_old(&mutator->nursery, class_index)
               : nursery_new_young(&mutator->nursery, class_index, mutator->young_state);
}

/* Rather than be refused, an object takes a larger cell that is stranded among survivors. */
static node *new_small(gc_heap *heap, const allocation *request) {
    size_class class_index = class_of_payload(request->size + payload_redzone());
    node *fresh = new_node(heap, class_index, request);
    if (!fresh && request->is_last_try && request->size <= SMALL_PAYLOAD_MAX) {
        class_index =
            pools_class_with_cells(&heap->graph.space, class_index, class_of_payload(SMALL_PAYLOAD_MAX));
        fresh = new_node(heap, class_index, request);
    }
    if (fresh && request->zeroed) {
        const size_t capacity = class_size[class_index] - sizeof *fresh;
        poison_allow(fresh + 1, capacity);
        memset(fresh + 1, 0, capacity);
    }
    return fresh;
}

static node *new_remote(gc_heap *heap, const allocation *request) {
    nursery_state *const nursery = nursery_of(heap);
    const remote_payload remote =
        remote_take(nursery, request_for(request->size, request->alignment, request->zeroed));
    if (!remote.address) {
        return NULL;
    }
    node *const fresh = new_node(heap, class_of_payload(sizeof remote), request);
    if (!fresh) {
        remote_give(nursery, remote);
        return NULL;
    }
    payload_move(&heap->graph.payloads, fresh, remote);
    mutator_charge_record(&heap->mutator, fresh, remote_cost(remote));
    return fresh;
}

/* If a later step fails, the node is simply left. Nothing holds it, so a collection will free it. */
static node *new_object(gc_heap *heap, const allocation *request) {
    graph_state *const graph = &heap->graph;
    if (!pages_admit(&graph->space.pages, 0)) {
        return NULL;
    }
    /* An owned object is never resized, so it may fill any cell. */
    const bool is_small =
        request->size + payload_redzone() <= (request->is_owned ? MEDIUM_PAYLOAD_MAX : SMALL_PAYLOAD_MAX) &&
        request->alignment <= GRANULE_SIZE;
    node *const fresh = is_small ? new_small(heap, request) : new_remote(heap, request);
    if (fresh && keeps_labels(heap)) {
        label_new(heap, fresh, request->made);
    }
    if (fresh && poison_is_watched()) {
        expose(&graph->space, fresh, 0, request->size, request->zeroed);
        return payload_set_exact_size(&graph->payloads, fresh, request->size) ? fresh : NULL;
    }
    return fresh;
}

/* Only a weak set can fail to take it. An ordinary link that cannot be recorded pins the object, which is
 * safe too. */
static bool give_to(gc_heap *heap, node *parent, node *fresh) {
    if (!parent) {
        scope_hold(&heap->mutator.stacks, fresh);
    } else if (node_is_weak(parent, WEAK_SET)) {
        /* In a shared heap it could otherwise be gone before the call has returned. */
        if (is_shared(heap)) {
            scope_hold(&heap->mutator.stacks, fresh);
        }
        return weak_set_add(&heap->weak, &heap->mutator, weak_payload_of(parent)->container, fresh);
    } else {
        relink_locked(heap, parent, NULL, fresh);
    }
    return true;
}

/* Lets the scheduler do what is due first, and collects harder and harder if there is no memory. It is
 * inlined, which spares each sample a frame. */
ALWAYS_INLINE node *make_object(gc_heap *heap, const allocation *asked) {
    node *const parent = asked->parent ? parent_argument(heap, asked->call, asked->parent) : NULL;
    if (asked->parent && !parent) {
        return report_failure(GC_ERR_POINTER);
    }
    if (!size_is_allowed(heap, asked->call, asked->size, asked->type)) {
        return NULL;
    }
    const kept_nodes kept = {parent, asked->argument};
    allocation request = *asked;
    request.zeroed |= zeroes_everything(heap) || asked->type;
    end_returned_locals(heap, __builtin_frame_address(0), LOCALS_ENDED_IN_PASSING);
    heap_forget_move(heap);
    /* Collects what is due. A shared heap did that as it took the lock, so there this acts only under
     * `stress`. */
    scheduler_before_allocation(heap, kept, request.size);
    node *fresh = new_object(heap, &request);
    for (effort how_hard = EFFORT_MINOR; !fresh && how_hard < EFFORT_COUNT; how_hard++) {
        scheduler_make_room(heap, kept, request.size, how_hard);
        request.is_last_try = how_hard == EFFORT_LAST;
        fresh = new_object(heap, &request);
    }
    if (fresh && asked->type) {
        typed_begin_locked(heap, fresh, asked->type);
    }
    /* `verify` has to see an object before it is freed, and it sees no minor of a thread's. */
    if (fresh && is_shared(heap) && (is_incremental(heap) || option_of(heap, GC_OPT_VERIFY))) {
        node_admit(&heap->graph, fresh);
    }
    const size_t taken = fresh ? sizeof *fresh + payload_extent(&heap->graph.space, fresh).capacity : 0;
    const double weight = sample_weight(heap, taken);
    scheduler_after_allocation(heap, taken);
    if (UNLIKELY(weight > 0)) {
        const size_t size = payload_size(&heap->graph.payloads, fresh);
        record_sample(heap, fresh, asked->made,
                      (sample_amount){scaled(PARTS_PER_OBJECT, weight), scaled(size, weight)});
    }
    if (fresh && asked->made.name && option_of(heap, GC_OPT_STRESS)) {
        note_set_number(&heap->graph.metadata, fresh, NOTE_SITE, (uintptr_t)asked->made.site);
    }
    if (fresh &&
        (!asked->finalizer || finalizer_set(&heap->finalizers, &heap->mutator, fresh, asked->finalizer)) &&
        (asked->is_held_by_caller || give_to(heap, parent, fresh))) {
        if (asked->finalizer && node_has(fresh, NODE_FINALIZER)) {
            scheduler_after_arming(heap, true);
        }
        return fresh;
    }
    if (fresh) {
        finalizer_set(&heap->finalizers, &heap->mutator, fresh, NULL);
    }
    report_no_memory_for_object(heap, asked->call, asked->size);
    return NULL;
}

node *allocate_node_locked(gc_heap *heap, const allocation *asked) {
    return make_object(heap, asked);
}

NEVER_INLINE void *allocate_checked(const allocation *asked) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call(asked->call);
    if (!heap) {
        return report_failure(GC_ERR_NO_HEAP);
    }
    const node *const fresh = make_object(heap, asked);
    return fresh ? payload_of(&heap->graph.space, fresh) : NULL;
}

/* ---- The checked tier of resizing one. */

/* A stale pointer is caught only if its payload has moved, and `verify` needs what a payload gains to be
 * zeros. */
static bool move_without_copy(gc_heap *heap, node *object, page_request request) {
    graph_state *const graph = &heap->graph;
    if (!node_has(object, NODE_REMOTE) || graph->quarantine.is_on || request.zeroed) {
        return false;
    }
    const remote_payload before = payload_remote(&graph->space, object);
    /* A declared field may point into the part that would be given back. */
    if (before.is_in_field && request.size < before.capacity) {
        return false;
    }
    remote_payload resized = remote_resize(&heap->mutator.nursery, before, request);
    resized.is_in_field = before.is_in_field && resized.address == before.address;
    if (resized.address) {
        payload_move(&graph->payloads, object, resized);
    }
    if (resized.address && resized.address != before.address) {
        moves_remember(&mutator_of_call(&heap->mutator)->moves, graph, object, before, true);
    }
    return resized.address != NULL;
}

static bool move_with_copy(gc_heap *heap, node *object, page_request request) {
    graph_state *const graph = &heap->graph;
    const remote_payload remote = remote_take(nursery_of(heap), request);
    if (!remote.address) {
        return false;
    }
    const bool was_remote = node_has(object, NODE_REMOTE);
    const remote_payload left =
        was_remote ? payload_remote(&graph->space, object)
                   : (remote_payload){.address = object + 1,
                                      .capacity = (uint32_t)payload_extent(&graph->space, object).capacity};
    memcpy(remote.address, left.address, min_size(request.size, payload_size(&graph->payloads, object)));
    payload_move(&graph->payloads, object, remote);
    mutator_charge_record(&heap->mutator, object,
                          excess(remote_cost(remote), was_remote ? remote_cost(left) : 0));
    moves_remember(&mutator_of_call(&heap->mutator)->moves, graph, object, left, false);
    return true;
}

/* A payload that grows in small steps gets an eighth more each time, so that all its moves together take
 * linear time. Near a limit it does without. */
static bool move_payload(gc_heap *heap, node *object, page_request request) {
    if (!heap_forget_move(heap)) {
        return false;
    }
    /* The move notes the count. */
    mutator_flush_links(&heap->mutator);
    const size_t capacity = payload_extent(&heap->graph.space, object).capacity;
    page_request ample = request;
    ample.size = capacity + capacity / 8;
    if (request.size > capacity && request.size < ample.size &&
        (move_without_copy(heap, object, ample) || move_with_copy(heap, object, ample))) {
        return true;
    }
    return move_without_copy(heap, object, request) || move_with_copy(heap, object, request);
}

/* A payload stays as it is while it fits, unless it is remote and enough would be saved. A large one can
 * shrink without a copy, so for it that is less. */
static bool can_stay(const space_state *space, const node *object, page_request request) {
    const size_t capacity = payload_extent(space, object).capacity;
    if (request.size > capacity || !node_has(object, NODE_REMOTE)) {
        return request.size <= capacity;
    }
    const size_t saved = excess(capacity, remote_capacity(request));
    return saved < SHRINK_BYTES_MIN || saved <= capacity / (payload_remote(space, object).is_medium ? 4 : 8);
}

/* False, with nothing changed, without memory. It may collect first. */
static bool resize_node(gc_heap *heap, node *object, size_t size, const void *site) {
    graph_state *const graph = &heap->graph;
    if (size == 0) {
        return true;
    }
    const size_t size_before = payload_size(&graph->payloads, object);
    const page_request request =
        request_for(size, payload_alignment(&graph->space, object), zeroes_everything(heap));
    if (!can_stay(&graph->space, object, request)) {
        const size_t capacity_before = payload_extent(&graph->space, object).capacity;
        const size_t held_before = payload_beyond_cell(&graph->payloads, object);
        heap_forget_move(heap);
        scheduler_before_allocation(heap, (kept_nodes){.first = object}, size);
        bool moved = move_payload(heap, object, request);
        for (effort how_hard = EFFORT_MINOR; !moved && size > size_before && how_hard < EFFORT_COUNT;
             how_hard++) {
            scheduler_make_room(heap, (kept_nodes){.first = object}, size, how_hard);
            moved = move_payload(heap, object, request);
        }
        const size_t taken = excess(payload_beyond_cell(&graph->payloads, object), held_before);
        sample_resized_object(heap, object, sample_weight(heap, taken), capacity_before, site);
        scheduler_after_allocation(heap, taken);
        /* An object that was to shrink can do so where it is. */
        if (!moved) {
            return size <= size_before;
        }
    }
    if (poison_is_watched()) {
        expose(&graph->space, object, size_before, size, zeroes_everything(heap));
        payload_set_exact_size(&graph->payloads, object, size);
        if (zeroes_everything(heap)) {
            memset((char *)payload_of(&graph->space, object) + min_size(size_before, size), 0,
                   excess(size, size_before));
        }
    }
    return true;
}

static NEVER_INLINE void *resize_checked(void *object, size_t size, const void *site) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_realloc");
    node *const resized = resizable_argument(heap, "gc_realloc", object, size);
    const bool is_typed = resized && node_has(resized, NODE_TYPED);
    if (!resized || !size_is_allowed(heap, "gc_realloc", size, is_typed)) {
        return NULL;
    }
    if (is_typed) {
        typed_cut_locked(heap, resized, size);
    }
    const bool has_resized = resize_node(heap, resized, size, site);
    if (is_typed) {
        typed_extend_locked(heap, resized);
    }
    if (!has_resized) {
        report_no_memory_for_object(heap, "gc_realloc", size);
        return NULL;
    }
    return payload_of(&heap->graph.space, resized);
}

/* Moving a payload is a copy anyway, so there is no inline tier. */
void *reallocate(void *object, size_t size, const void *site) {
    void *resized = NULL;
    stores_apply_if_waiting(current_mutator);
    return LIKELY(TRY_ANY_ALLOCATION(try_resize(path, object, size, &resized)))
               ? resized
               : resize_checked(object, size, site);
}
