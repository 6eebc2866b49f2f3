#include "api/birth.h"

#include "api/allocate.h"
#include "api/current.h"
#include "api/locals.h"
#include "api/sampling.h"
#include "mutator/link.h"
#include "mutator/stack.h"
#include "weak/containers.h"

bool size_is_allowed(const gc_heap *heap, const char *call, size_t size) {
    if (size > LARGE_SIZE_MAX) {
        report(&heap->graph.errors, GC_ERR_NO_MEMORY, call,
               "%zu bytes is past the limit of 1 TiB for one object", size);
        report_failure(GC_ERR_NO_MEMORY);
    }
    return size <= LARGE_SIZE_MAX;
}

void report_no_memory_for_object(gc_heap *heap, const char *call, size_t size) {
    char wanted[64];
    (void)snprintf(wanted, sizeof wanted, "an object of %zu bytes", size);
    report_no_memory(heap, call, wanted);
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
        mutator_link(&heap->mutator, parent, NULL, fresh);
    }
    return true;
}

/* It is inlined, which spares each sample a frame. */
ALWAYS_INLINE node *give_birth(gc_heap *heap, const birth *request) {
    node *const parent = request->parent ? parent_argument(heap, request->call, request->parent) : NULL;
    if (request->parent && !parent) {
        return report_failure(GC_ERR_POINTER);
    }
    if (!size_is_allowed(heap, request->call, request->size)) {
        return NULL;
    }
    end_returned_locals(heap, __builtin_frame_address(0), LOCALS_ENDED_IN_PASSING);
    double weight = 0;
    node *const fresh = object_new(heap,
                                   (allocation){.size = request->size,
                                                .alignment = request->alignment,
                                                .zeroed = request->zeroed,
                                                .made = request->labelled,
                                                .arguments = {parent, request->argument}},
                                   &weight);
    if (UNLIKELY(weight > 0)) {
        sample_new_object(heap, fresh, weight, request->labelled);
    }
    if (fresh && request->labelled.name && option_of(heap, GC_OPT_STRESS)) {
        note_set_number(&heap->graph.metadata, fresh, NOTE_SITE, (uintptr_t)request->labelled.site);
    }
    if (fresh &&
        (!request->finalizer ||
         finalizer_set(&heap->finalizers, &heap->mutator, fresh, request->finalizer)) &&
        (request->is_held_by_caller || give_to(heap, parent, fresh))) {
        return fresh;
    }
    if (fresh) {
        finalizer_set(&heap->finalizers, &heap->mutator, fresh, NULL);
    }
    report_no_memory_for_object(heap, request->call, request->size);
    return NULL;
}

node *birth_node(gc_heap *heap, const birth *request) {
    return give_birth(heap, request);
}

void *birth_object(const birth *request) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call(request->call);
    if (!heap) {
        return report_failure(GC_ERR_NO_HEAP);
    }
    const node *const fresh = give_birth(heap, request);
    return fresh ? payload_of(&heap->graph.space, fresh) : NULL;
}

static bool alignment_is_allowed(const birth *request) {
    const size_t alignment = request->alignment;
    const bool is_power_of_two = count_bits(alignment) == 1;
    if (is_power_of_two && alignment <= LARGE_ALIGNMENT_MAX) {
        return true;
    }
    report(current_reporter(), GC_ERR_OPTION, request->call,
           "the alignment %zu is %s; allowed: a power of two up to 2 MiB", alignment,
           is_power_of_two ? "too large" : "not a power of two");
    report_failure(GC_ERR_OPTION);
    return false;
}

node *birth_aligned_node(gc_heap *heap, const birth *request) {
    return alignment_is_allowed(request) ? birth_node(heap, request) : NULL;
}

void *birth_aligned_object(const birth *request) {
    return alignment_is_allowed(request) ? birth_object(request) : NULL;
}
