/* The calls that tell a program about its heap and its objects. */
#include "api/allocate.h"
#include "api/arguments.h"
#include "api/current.h"
#include "api/unlocked.h"
#include "inspect/observe.h"
#include "mutator/member_link.h"

#include <string.h>

void gc_stats_sized(gc_statistics *out, size_t size) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_stats");
    memset(out, 0, size);
    if (heap) {
        const gc_statistics figures = scheduler_statistics(heap);
        memcpy(out, &figures, min_size(size, sizeof figures));
    }
}

static bool label_while_busy(const member_state *member, const void *object, label given) {
    const metadata_state *const labels = member->mutator.labels;
    const node *const found = member_find(member, object);
    return found && (!labels || label_set_inline(labels, found, given));
}

/* A program usually labels the object that it has just made. */
ALWAYS_INLINE bool label_quickly(const mutator_state *mutator, const void *object, label given) {
    return is_plain_object(mutator, object) &&
           (!mutator->labels || label_log_rename_last(&mutator->heap->new_labels, node_before(object),
                                                      label_word_for(mutator->labels, given)));
}

void *gc_label(void *object, const char *name) {
    member_state *const member = current_member;
    if (name && (member ? WHILE_BUSY(member, label_while_busy(member, object, (label){.name = name}))
                        : label_quickly(current_mutator, object, (label){.name = name}))) {
        return object;
    }
    LOCK_IF_SHARED;
    gc_heap *const heap = object ? heap_for_call("gc_label") : NULL;
    node *const found = heap ? object_argument(heap, "gc_label", "object", object) : NULL;
    if (found && name && keeps_labels(heap)) {
        object_set_label(heap, found, (label){.name = name});
        scheduler_after_call(heap);
    }
    return object;
}

static const node *inspected(const char *call, const void *object) {
    gc_heap *const heap = heap_for_call(call);
    return heap ? object_argument(heap, call, "object", object) : NULL;
}

unsigned gc_age(const void *object) {
    LOCK_IF_SHARED;
    const node *const found = inspected("gc_age", object);
    if (!found) {
        return 0;
    }
    const unsigned tenure = (unsigned)option_of(current_heap(), GC_OPT_TENURE);
    return node_is_old(found) || node_age(found) > tenure ? tenure : node_age(found);
}

int gc_is_old(const void *object) {
    LOCK_IF_SHARED;
    const node *const found = inspected("gc_is_old", object);
    return found && node_is_old(found);
}

size_t gc_verify(void) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_verify");
    return heap ? verify_all(heap, "gc_verify", MISSED_ALL) : 0;
}
