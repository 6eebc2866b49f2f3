/* The calls that make objects. The fast path either takes a cell and gives it to its holder, or changes
 * nothing. */
#include "api/birth.h"
#include "mutator/link.h"

#include <string.h>

/* Who is to hold the new node. With TO_CALLER, the caller sees to that. */
typedef enum { TO_SCOPE, TO_OWNER, TO_CALLER } taker;

/* Returns false, with nothing changed, if that needs a slow path. */
ALWAYS_INLINE bool give_fast(mutator_state *mutator, taker who, node *owner, node *fresh) {
    if (who != TO_SCOPE) {
        return who == TO_CALLER || link_fast(mutator, owner, NULL, fresh);
    }
    if (UNLIKELY(!stack_has_room(mutator->stacks.current))) {
        return false;
    }
    stack_push(mutator->stacks.current, fresh);
    return true;
}

ALWAYS_INLINE bool take_for(mutator_state *mutator, size_t size, taker who, node *owner, void **object) {
    const size_class class_index = nursery_class(&mutator->nursery, size);
    cell_supply *const supply = mutator->nursery.supplies + class_index;
    const ptrdiff_t bytes_left =
        budget_bytes_after(&mutator->budget, mutator->nursery.cell_size[class_index]);
    node **const next = supply->next;
    if (UNLIKELY(bytes_left < 0 || next == supply->limit)) {
        return false;
    }
    node *const fresh = *next;
    if (UNLIKELY(!give_fast(mutator, who, owner, fresh))) {
        return false;
    }
    budget_spend_down_to(&mutator->budget, bytes_left);
    supply_take(supply, next, fresh);
    *object = fresh + 1;
    return true;
}

/* For a parent that is a plain object, or NULL. */
ALWAYS_INLINE bool take_fast(size_t size, void *parent, void **object) {
    mutator_state *const mutator = current_mutator;
    if (UNLIKELY(size > SMALL_PAYLOAD_MAX)) {
        return false;
    }
    if (!parent) {
        return take_for(mutator, size, TO_SCOPE, NULL, object);
    }
    return LIKELY(is_plain_object(mutator, parent)) &&
           take_for(mutator, size, TO_OWNER, node_before(parent), object);
}

static node *linkable_parent(const mutator_state *mutator, const void *parent) {
    if (is_plain_object(mutator, parent)) {
        return node_before(parent);
    }
    return parent == GC_ROOT ? mutator->root : remote_parent(mutator, parent);
}

/* The root, large tables and parents with many links are common too. For them only the link is slower. */
static bool take_for_any_parent(size_t size, void *parent, void **object) {
    mutator_state *const mutator = current_mutator;
    node *const owner = parent && size <= SMALL_PAYLOAD_MAX ? linkable_parent(mutator, parent) : NULL;
    if (!owner || !take_for(mutator, size, TO_CALLER, NULL, object)) {
        return false;
    }
    if (!link_fast(mutator, owner, NULL, node_before(*object))) {
        mutator_link(mutator, owner, NULL, node_before(*object));
        scheduler_after_call(mutator->heap);
    }
    return true;
}

static NEVER_INLINE void *malloc_slowly(size_t size, void *parent, gc_finalizer finalizer, const void *site) {
    return birth_object(&(birth){.call = "gc_malloc",
                                 .size = size,
                                 .parent = parent,
                                 .finalizer = finalizer,
                                 .labelled = {.site = site}});
}

static NEVER_INLINE void *malloc_plain_slowly(size_t size, void *parent, const void *site) {
    void *object = NULL;
    return take_for_any_parent(size, parent, &object) ? object : malloc_slowly(size, parent, NULL, site);
}

void *gc_malloc(size_t size, void *parent, gc_finalizer finalizer) {
    void *object = NULL;
    if (UNLIKELY(finalizer)) {
        return malloc_slowly(size, parent, finalizer, __builtin_return_address(0));
    }
    if (LIKELY(take_fast(size, parent, &object))) {
        return object;
    }
    return malloc_plain_slowly(size, parent, __builtin_return_address(0));
}

void *gc_calloc(size_t count, size_t size, void *parent, gc_finalizer finalizer) {
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total)) {
        report(NULL, GC_ERR_NO_MEMORY, "gc_calloc",
               "%zu times %zu bytes overflows the limit of 1 TiB for one object", count, size);
        return report_failure(GC_ERR_NO_MEMORY);
    }
    void *object = NULL;
    if (!finalizer &&
        (LIKELY(take_fast(total, parent, &object)) || take_for_any_parent(total, parent, &object))) {
        return memset(object, 0, total);
    }
    return birth_object(&(birth){.call = "gc_calloc",
                                 .size = total,
                                 .zeroed = true,
                                 .parent = parent,
                                 .finalizer = finalizer,
                                 .labelled = CALLER});
}

void *gc_new_labelled(size_t size, const char *name) {
    void *object = NULL;
    if (LIKELY(take_fast(size, NULL, &object))) {
        return memset(object, 0, size);
    }
    return birth_object(&(birth){
        .call = "gc_new", .size = size, .zeroed = true, .labelled = name ? (label){.name = name} : CALLER});
}

/* `text` may lie inside an object that nothing holds. The slow path may collect, so it first copies the text
 * aside. */
char *gc_strdup(const char *text, void *parent) {
    if (!text) {
        report(current_reporter(), GC_ERR_POINTER, "gc_strdup", "text is NULL");
        return report_failure(GC_ERR_POINTER);
    }
    const size_t size = strlen(text) + 1;
    void *object = NULL;
    if (LIKELY(take_fast(size, parent, &object)) || take_for_any_parent(size, parent, &object)) {
        return memcpy(object, text, size);
    }
    gc_heap *const heap = heap_for_call("gc_strdup");
    if (!heap) {
        return report_failure(GC_ERR_NO_HEAP);
    }
    char nearby[256];
    char *const saved = size <= sizeof nearby ? nearby : space_alloc(&heap->graph.space, size);
    if (!saved) {
        report_no_memory_for_object(heap, "gc_strdup", size);
        return NULL;
    }
    memcpy(saved, text, size);
    object = birth_object(&(birth){.call = "gc_strdup", .size = size, .parent = parent, .labelled = CALLER});
    if (object) {
        memcpy(object, saved, size);
    }
    if (saved != nearby) {
        space_free(&heap->graph.space, saved, size);
    }
    return object;
}
