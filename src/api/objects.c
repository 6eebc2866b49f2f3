/* Making objects. The fast path takes a cell, and either returns it or changes nothing. */
#include "api/birth.h"
#include "graph/link_cache.h"
#include "graph/payload.h"
#include "graph/scope.h"

#include <string.h>

ALWAYS_INLINE void *take_fast(size_t size, void *parent) {
    gc_heap *const heap = current_heap;
    if (UNLIKELY(!heap || size > SMALL_PAYLOAD_MAX)) {
        return NULL;
    }
    graph *const world = &heap->gc.world;
    const size_class class_index = class_of_payload(&world->memory, size);
    cell_supply *const supply = &world->supplies[class_index];
    const ptrdiff_t budget = world->budget - (ptrdiff_t)world->memory.class_size[class_index];
    node **const next = supply->next;
    if (UNLIKELY(budget < 0 || next == supply->limit)) {
        return NULL;
    }
    node *const fresh = *next;
    if (!parent) {
        if (UNLIKELY(!stack_has_room(world->stack))) {
            return NULL;
        }
        stack_push(world->stack, fresh);
    } else {
        node *const owner = node_before(parent);
        if (UNLIKELY(!is_plain_object(world, parent))) {
            return NULL;
        }
        if (node_is_old(owner)) {
            if (UNLIKELY(!link_cache_has_room(world))) {
                return NULL;
            }
            link_cache_append(world, owner, NULL, fresh);
        } else {
            cell_id *const slot = node_find_slot(owner, (cell_id){0});
            if (UNLIKELY(!slot)) {
                return NULL;
            }
            *slot = id_of(fresh);
        }
    }
    supply->next = next + 1;
    world->budget = budget;
    *fresh = (node){.state = NODE_PLAIN};
    if (!(fresh + 1)) {
        __builtin_unreachable();
    }
    return fresh + 1;
}

static NEVER_INLINE void *malloc_slowly(size_t size, void *parent, gc_finalizer finalizer, const void *site) {
    return birth_object(&(birth){.call = "gc_malloc",
                                 .size = size,
                                 .parent = parent,
                                 .finalizer = finalizer,
                                 .labelled = {.site = site}});
}

void *gc_malloc(size_t size, void *parent, gc_finalizer finalizer) {
    void *const object = LIKELY(!finalizer) ? take_fast(size, parent) : NULL;
    return LIKELY(object) ? object : malloc_slowly(size, parent, finalizer, __builtin_return_address(0));
}

void *gc_calloc(size_t count, size_t size, void *parent, gc_finalizer finalizer) {
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total)) {
        report(NULL, GC_ERR_NO_MEMORY, "gc_calloc",
               "%zu times %zu bytes overflows the limit of 1 TiB for one object", count, size);
        return report_failure(GC_ERR_NO_MEMORY);
    }
    void *const object = finalizer ? NULL : take_fast(total, parent);
    if (LIKELY(object)) {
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
    void *const object = take_fast(size, NULL);
    if (LIKELY(object)) {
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
    void *object = take_fast(size, parent);
    if (LIKELY(object)) {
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
