/* The calls that make objects, resize and copy them, and ask about them. calls/allocate.h has the tiers of
 * allocation. */
#include "calls/allocate.h"

static NEVER_INLINE void *allocate_with_finalizer(size_t size, void *parent, gc_finalizer finalizer,
                                                  const void *site, const char *call, bool zeroed) {
    return allocate_checked(&(allocation){.call = call,
                                          .size = size,
                                          .zeroed = zeroed,
                                          .parent = parent,
                                          .finalizer = finalizer,
                                          .made = {.site = site}});
}

void *(gc_malloc)(size_t size, void *parent, gc_finalizer finalizer) {
    return UNLIKELY(finalizer)
               ? allocate_with_finalizer(size, parent, finalizer, CALLER.site, "gc_malloc", false)
               : allocate(size, parent, NULL, "gc_malloc", false);
}

void *(gc_calloc)(size_t count, size_t size, void *parent, gc_finalizer finalizer) {
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total)) {
        report(NULL, GC_ERR_NO_MEMORY, "gc_calloc",
               "%zu times %zu bytes overflows the limit of 1 TiB for one object", count, size);
        return report_failure(GC_ERR_NO_MEMORY);
    }
    return UNLIKELY(finalizer)
               ? allocate_with_finalizer(total, parent, finalizer, CALLER.site, "gc_calloc", true)
               : allocate(total, parent, NULL, "gc_calloc", true);
}

void *gc_new_labelled(size_t size, const char *name) {
    return allocate(size, NULL, name, "gc_new", true);
}

static void *allocate_aligned(const allocation *asked) {
    return alignment_argument(asked->call, asked->alignment) ? allocate_checked(asked) : NULL;
}

void *gc_aligned_alloc(size_t alignment, size_t size, void *parent, gc_finalizer finalizer) {
    return allocate_aligned(&(allocation){"gc_aligned_alloc", size, alignment, .parent = parent,
                                          .finalizer = finalizer, .made = CALLER});
}

void *gc_new_aligned(size_t alignment, size_t size, const char *name) {
    return allocate_aligned(
        &(allocation){"gc_new", size, alignment, .zeroed = true, .made = {name, CALLER.site}});
}

/* The copy is made while the thread is busy, since the heap may end right after. */
ALWAYS_INLINE bool try_strdup(call_path path, const char *text, size_t size, void *parent, label made,
                              void **object) {
    if (!try_allocate(path, size, parent, made, false, object)) {
        return false;
    }
    memcpy(*object, text, size);
    return true;
}

/* `text` may lie inside an object that nothing holds. The checked tier may collect, so it first copies the
 * text aside. */
char *gc_strdup(const char *text, void *parent) {
    if (!text) {
        report(current_reporter(), GC_ERR_POINTER, "gc_strdup", "text is NULL");
        return report_failure(GC_ERR_POINTER);
    }
    const size_t size = strlen(text) + 1;
    void *object = NULL;
    if (TRY_UNSHARED(TIER_INLINE, try_strdup(path, text, size, parent, CALLER, &object)) ||
        TRY_ANY_ALLOCATION(try_strdup(path, text, size, parent, CALLER, &object))) {
        return object;
    }
    LOCK_IF_SHARED;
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
    object =
        allocate_checked(&(allocation){.call = "gc_strdup", .size = size, .parent = parent, .made = CALLER});
    if (object) {
        memcpy(object, saved, size);
    }
    if (saved != nearby) {
        space_free(&heap->graph.space, saved, size);
    }
    return object;
}

void *gc_realloc(void *object, size_t size, void *parent) {
    return object ? reallocate(object, size, CALLER.site) : allocate(size, parent, NULL, "gc_realloc", false);
}

void *gc_clone(void *object, size_t size) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_clone");
    node *const original = resizable_argument(heap, "gc_clone", object, size);
    if (!original) {
        return NULL;
    }
    const type_record *const type = node_has(original, NODE_TYPED) ? fields_type(original) : NULL;
    if (!type) {
        scheduler_await_links(heap, original);
    }
    heap_flush_labels(heap);
    const finalizer_record *const record = finalizer_of(&heap->finalizers, &heap->graph, original);
    node *const copy = allocate_node_locked(
        heap, &(allocation){.call = "gc_clone",
                            .size = size,
                            .alignment = payload_alignment(&heap->graph.space, original),
                            .finalizer = record ? record->function : NULL,
                            .type = type,
                            .made = {label_of(original).name, __builtin_return_address(0)},
                            .argument = original});
    if (!copy) {
        return NULL;
    }
    const size_t copied = min_size(size, payload_size(&heap->graph.payloads, original));
    if (type) {
        typed_clone_locked(heap, copy, original, copied);
        return payload_of(&heap->graph.space, copy);
    }
    const size_t links = copy_links(heap, copy, original);
    scheduler_after_copy(heap, (kept_nodes){original, copy}, links);
    return memcpy(payload_of(&heap->graph.space, copy), object, copied);
}

/* Under a sanitizer the size is in a side table. */
ALWAYS_INLINE bool try_size(call_path path, const void *object, size_t *size) {
    node *found = NULL;
    if (poison_is_watched() || !find_object(path, object, &found)) {
        return false;
    }
    *size = payload_size(path.mutator->payloads, found);
    return true;
}

size_t gc_size(const void *object) {
    size_t size = 0;
    if (TRY_ANY(try_size(path, object, &size))) {
        return size;
    }
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_size");
    const extent destroyed = current_mutator->guards.destroyed;
    if (object && object == destroyed.address) {
        return destroyed.capacity;
    }
    const node *const found = heap ? object_argument(heap, "gc_size", "object", object) : NULL;
    return found ? payload_size(&heap->graph.payloads, found) : 0;
}

gc_error gc_set_external(void *object, size_t bytes) {
    LOCK_IF_SHARED;
    /* For all objects together. It is far below what would overflow any sum. */
    const size_t external_max = (size_t)1 << 48;
    gc_heap *const heap = heap_for_call("gc_set_external");
    if (!heap) {
        return GC_ERR_NO_HEAP;
    }
    node *const owner = object_argument(heap, "gc_set_external", "object", object);
    if (!owner) {
        return GC_ERR_POINTER;
    }
    if (bytes > external_max -
                    (heap->graph.space.pages.external_bytes - note_external(&heap->graph.metadata, owner))) {
        return report(&heap->graph.errors, GC_ERR_NO_MEMORY, "gc_set_external",
                      "%zu bytes is past the limit of 256 TiB of external bytes for one heap", bytes);
    }
    const size_t growth = excess(bytes, note_external(&heap->graph.metadata, owner));
    mutator_charge_record(&heap->mutator, owner, COST_TABLE);
    if (!note_set_external(&heap->graph.metadata, &heap->graph.usage, owner, bytes)) {
        return report_no_memory(heap, "gc_set_external", "a note");
    }
    scheduler_after_external(heap, growth);
    return GC_OK;
}

/* Whether a copy could serve in the object's place, and be worth making. A young object is not a survivor
 * yet.
 */
ALWAYS_INLINE bool may_move(const node *object) {
    return node_is_old(object) &&
           !node_has(object, NODE_FINALIZER | NODE_DESTRUCTOR | NODE_WEAK_VALUE | NODE_WEAK_KEY |
                                 NODE_CONTAINER | NODE_FROZEN | NODE_PINNED);
}

/* A medium payload has its header right before it, unless it is aligned. */
ALWAYS_INLINE bool try_stay(call_path path, const void *object) {
    node *found = NULL;
    return find_object(path, object, &found) &&
           (!may_move(found) ||
            (!cell_is_in_sparse_block(found) && address_check_inline(path.mutator->map, (uintptr_t)object) &&
             !cell_is_in_sparse_block(object)));
}

/* It is worth moving if its cells keep over twice its own size. */
int gc_should_move(const void *object) {
    if (TRY_ANY(try_stay(path, object))) {
        return 0;
    }
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_should_move");
    const node *const found = heap ? object_argument(heap, "gc_should_move", "object", object) : NULL;
    if (!found || !may_move(found) || tie_of_node(&heap->graph, found)) {
        return 0;
    }
    const space_state *const space = &heap->graph.space;
    const remote_payload remote =
        node_has(found, NODE_REMOTE) ? payload_remote(space, found) : (remote_payload){0};
    const node *const cell = remote.is_medium ? medium_header_of(space, remote) : found;
    const size_t own = node_cell_size(space, found) + remote.capacity;
    if (pool_bytes_pinned_by(space, found) +
            (remote.is_medium ? pool_bytes_pinned_by(space, cell) : remote.capacity) <=
        2 * own) {
        return 0;
    }
    scheduler_note_move_advised(heap, node_class(space, cell));
    return 1;
}

/* The address may be stale, so this follows nothing that it reads. */
ALWAYS_INLINE bool try_base(call_path path, const void *pointer, void **base) {
    node *const cell = cell_around(path.mutator->map, pointer);
    if (!cell || !node_has(cell, NODE_PLAIN) || (uintptr_t)pointer < (uintptr_t)(cell + 1) ||
        poison_is_watched()) {
        return false;
    }
    *base = cell + 1;
    return true;
}

static NEVER_INLINE void *base_checked(const void *pointer) {
    LOCK_AND_JOIN_IF(false);
    const node *const found = place_of(current_mutator, pointer).owner;
    return found ? payload_of(&current_mutator->graph->space, found) : NULL;
}

static NEVER_INLINE void *base_any(const void *pointer) {
    if (current_thread && TRY_SHARED(TIER_INLINE, is_plain_object(path, pointer))) {
        return gengc_unconst(pointer);
    }
    void *base = NULL;
    return is_outside_heaps(pointer) || TRY_ANY(try_base(path, pointer, &base)) ? base
                                                                                : base_checked(pointer);
}

void *(gc_base)(const void *pointer) {
    return TRY_UNSHARED(TIER_INLINE, is_plain_object(path, pointer)) ? gengc_unconst(pointer)
                                                                     : base_any(pointer);
}

int gc_owns(const void *pointer) {
    return TRY_UNSHARED(TIER_INLINE, is_plain_object(path, pointer)) ||
           (pointer && base_any(pointer) == pointer);
}

/* A program usually labels the object that it has just made, which is the last in the label log. */
ALWAYS_INLINE bool try_label(call_path path, const void *object, label given) {
    const metadata_state *const labels = path.mutator->labels;
    node *found = NULL;
    if (!find_object(path, object, &found)) {
        return false;
    }
    if (!labels) {
        return true;
    }
    return path.is_shared
               ? label_set_inline(labels, found, given)
               : label_log_rename_last(&path.mutator->heap->new_labels, found, label_word_for(labels, given));
}

void *gc_label(void *object, const char *name) {
    const label given = {.name = name};
    if (name && (TRY_UNSHARED(TIER_INLINE, try_label(path, object, given)) ||
                 TRY_ANY(try_label(path, object, given)))) {
        return object;
    }
    LOCK_IF_SHARED;
    gc_heap *const heap = object ? heap_for_call("gc_label") : NULL;
    node *const found = heap ? object_argument(heap, "gc_label", "object", object) : NULL;
    if (found && name && keeps_labels(heap)) {
        label_locked(heap, found, given);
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
