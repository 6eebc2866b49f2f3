/* Making objects. The fast path takes a cell, and either returns it or changes nothing. */
#include "api/birth.h"
#include "api/fast_link.h"
#include "collect/link.h"
#include "graph/scope.h"

#include <string.h>

/* Who takes the new node. */
typedef enum { TO_SCOPE, TO_OWNER, TO_CALLER } taker;

/* Returns false, with nothing changed, if that is hard. */
ALWAYS_INLINE bool give_fast(graph *world, taker who, node *owner, node *fresh) {
    if (who != TO_SCOPE) {
        return who == TO_CALLER || link_fast(world, owner, NULL, fresh);
    }
    if (UNLIKELY(!stack_has_room(world->stack))) {
        return false;
    }
    stack_push(world->stack, fresh);
    return true;
}

ALWAYS_INLINE bool take_for(graph *world, size_t size, taker who, node *owner, void **object) {
    const size_class class_index = class_of_payload(&world->memory, size);
    cell_supply *const supply = world->supplies + class_index;
    const ptrdiff_t budget = world->allowed.bytes - (ptrdiff_t)world->memory.class_size[class_index];
    node **const next = supply->next;
    if (UNLIKELY(budget < 0 || next == supply->limit)) {
        return false;
    }
    node *const fresh = *next;
    if (UNLIKELY(!give_fast(world, who, owner, fresh))) {
        return false;
    }
    supply->next = next + 1;
    world->allowed.bytes = budget;
    /* As a vector it is one store. */
    const uint32_t header __attribute__((vector_size(sizeof(node)))) = {0, 0, 0, NODE_PLAIN};
    memcpy(fresh, &header, sizeof header);
    *object = fresh + 1;
    return true;
}

/* For a parent that is a plain object, or none. */
ALWAYS_INLINE bool take_fast(size_t size, void *parent, void **object) {
    gc_heap *const heap = current_heap;
    if (UNLIKELY(!heap || size > SMALL_PAYLOAD_MAX)) {
        return false;
    }
    graph *const world = &heap->gc.world;
    if (!parent) {
        return take_for(world, size, TO_SCOPE, NULL, object);
    }
    return LIKELY(is_plain_object(world, parent)) &&
           take_for(world, size, TO_OWNER, node_before(parent), object);
}

/* The root, large tables and parents of many links are common too, and need only a slower link. */
static bool take_for_any_parent(size_t size, void *parent, void **object) {
    if (!current_heap || !parent || size > SMALL_PAYLOAD_MAX) {
        return false;
    }
    collector *const gc = &current_heap->gc;
    node *const owner =
        is_plain_object(&gc->world, parent) ? node_before(parent) : remote_parent(&gc->world, parent);
    if (!owner || !take_for(&gc->world, size, TO_CALLER, NULL, object)) {
        return false;
    }
    if (!link_fast(&gc->world, owner, NULL, node_before(*object))) {
        object_link(gc, owner, NULL, node_before(*object));
        scheduler_after_call(gc);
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

/* `text` may lie anywhere in an object that nothing holds, so it is copied before any collection. */
char *gc_strdup(const char *text, void *parent) {
    if (!text) {
        report(current_heap ? &current_heap->gc.world.errors : NULL, GC_ERR_POINTER, "gc_strdup",
               "text is NULL");
        return report_failure(GC_ERR_POINTER);
    }
    const size_t size = strlen(text) + 1;
    void *object = NULL;
    if (LIKELY(take_fast(size, parent, &object)) || take_for_any_parent(size, parent, &object)) {
        return memcpy(object, text, size);
    }
    collector *const gc = current_collector("gc_strdup");
    if (!gc) {
        return report_failure(GC_ERR_NO_HEAP);
    }
    char nearby[256];
    char *const saved = size <= sizeof nearby ? nearby : space_alloc(&gc->world.memory, size);
    if (!saved) {
        report_no_memory_for_object(gc, "gc_strdup", size);
        return NULL;
    }
    memcpy(saved, text, size);
    object = birth_object(&(birth){.call = "gc_strdup", .size = size, .parent = parent, .labelled = CALLER});
    if (object) {
        memcpy(object, saved, size);
    }
    if (saved != nearby) {
        space_free(&gc->world.memory, saved, size);
    }
    return object;
}
