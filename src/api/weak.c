/* The calls on what does not keep an object alive: weak refs, sets and maps, tables of ephemerons, finalizers
 * and destructors. */
#include "calls/allocate.h"
#include "weak/containers.h"

/* What a call on a container has found out about it. After a report `heap` is NULL, and `error` says what was
 * wrong. */
typedef struct {
    gc_heap *heap;
    const weak_payload *payload;
    gc_error error;
} access;

/* It is inlined, so that the return address is that of the public function. */
ALWAYS_INLINE void *create_container(const char *call, weak_kind kind, void *parent, const void *target) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call(call);
    node *const referent = heap && target ? object_argument(heap, call, "target", target) : NULL;
    if (!heap || (target && !referent)) {
        return report_failure(GC_ERR_POINTER);
    }
    node *const owner =
        allocate_node_locked(heap, &(allocation){.call = call,
                                                 .size = sizeof(weak_payload),
                                                 .zeroed = true,
                                                 .parent = parent,
                                                 .made = {weak_kind_name(kind), __builtin_return_address(0)},
                                                 .argument = referent});
    if (owner && !weak_make_container(&heap->weak, &heap->mutator, owner, kind, referent)) {
        if (parent) {
            gc_link(parent, owner + 1, NULL);
        }
        report_no_memory(heap, call, "a weak container");
        return NULL;
    }
    return owner ? owner + 1 : NULL;
}

static access open_container(const char *call, weak_kind kind, const void *container) {
    gc_heap *const heap = heap_for_call(call);
    if (!heap) {
        return (access){.error = GC_ERR_NO_HEAP};
    }
    const node *const owner = object_argument(heap, call, weak_kind_name(kind), container);
    if (owner && node_is_weak(owner, kind)) {
        return (access){.heap = heap, .payload = weak_payload_of(owner)};
    }
    if (owner) {
        report(&heap->graph.errors, GC_ERR_POINTER, call, "%p is an object, but no %s", container,
               weak_kind_name(kind));
    }
    return (access){.error = GC_ERR_POINTER};
}

/* Passes the access on, for a call that is about to read an object from the container. */
static access for_reading(access to) {
    if (to.heap) {
        scheduler_before_weak_read(to.heap);
    }
    return to;
}

static void *object_of(const access *to, const node *read) {
    return read ? payload_of(&to->heap->graph.space, read) : NULL;
}

static const weak_entry *read_next(const access *to, table_key *cursor) {
    return weak_read_next(&to->heap->weak, &to->heap->mutator, to->payload->container, cursor);
}

/* Ends a call that has read from a container. The scope has taken what it read, and the call may have been
 * charged for that. */
static void *finish_read(const access *to, const node *read) {
    if (read) {
        scheduler_after_call(to->heap);
    }
    return object_of(to, read);
}

static gc_error finish_put(const access *to, const char *call, bool stored) {
    scheduler_after_call(to->heap);
    return stored ? GC_OK : report_no_memory(to->heap, call, "an entry");
}

static size_t count_of(const char *call, weak_kind kind, const void *container) {
    LOCK_IF_SHARED;
    const access to = open_container(call, kind, container);
    return to.heap ? to.payload->container->entries.count : 0;
}

struct gc_weak_table *gc_weak_table(void *parent) {
    return create_container("gc_weak_table", WEAK_SET, parent, NULL);
}

void *gc_weak_next(struct gc_weak_table *members, int *iter) {
    LOCK_IF_SHARED;
    const access to = for_reading(open_container("gc_weak_next", WEAK_SET, members));
    if (!to.heap) {
        return NULL;
    }
    /* The keys of a set use only their high 32 bits, so an int can keep the place. */
    table_key cursor = iter ? (table_key)(uint32_t)*iter << 32 : 0;
    const weak_entry *const entry = read_next(&to, &cursor);
    if (iter) {
        *iter = (int)(uint32_t)(cursor >> 32);
    }
    return finish_read(&to, entry ? entry->watched->target : NULL);
}

gc_weak_ref *gc_weak_ref_new(void *target, void *parent) {
    return create_container("gc_weak_ref_new", WEAK_REF, parent, target);
}

void *gc_weak_ref_get(gc_weak_ref *ref) {
    LOCK_IF_SHARED;
    const access to = for_reading(open_container("gc_weak_ref_get", WEAK_REF, ref));
    return to.heap ? finish_read(&to, weak_read(&to.heap->mutator, to.payload->referent)) : NULL;
}

gc_weak_map *gc_weak_map_new(void *parent) {
    return create_container("gc_weak_map_new", WEAK_MAP, parent, NULL);
}

static access open_map(const char *call, const gc_weak_map *map, map_key key) {
    const access to = open_container(call, WEAK_MAP, map);
    if (to.heap && !key.bytes && key.length > 0) {
        return (access){.error = report(&to.heap->graph.errors, GC_ERR_POINTER, call,
                                        "key is NULL, but length is %zu", key.length)};
    }
    if (to.heap && key.length > MAP_KEY_LENGTH_MAX) {
        return (access){.error = report(&to.heap->graph.errors, GC_ERR_NO_MEMORY, call,
                                        "%zu bytes is past the limit of 1 GiB for a key", key.length)};
    }
    return to;
}

gc_error gc_weak_map_put(gc_weak_map *map, const void *key, size_t length, void *value) {
    LOCK_IF_SHARED;
    const access to = open_map("gc_weak_map_put", map, (map_key){key, length});
    if (!to.heap) {
        return to.error;
    }
    node *const target = value ? object_argument(to.heap, "gc_weak_map_put", "value", value) : NULL;
    if (value && !target) {
        return GC_ERR_POINTER;
    }
    const int no_key = target ? weak_maps_draw_secret(&to.heap->weak) : 0;
    if (no_key) {
        return report(&to.heap->graph.errors, GC_ERR_IO, "gc_weak_map_put",
                      "no random key for hashing: getentropy failed: %s", strerror(no_key));
    }
    const map_key named = {key, length};
    return finish_put(&to, "gc_weak_map_put",
                      UNTIL_ROOM_IS_MADE(to.heap, weak_map_put(&to.heap->weak, &to.heap->mutator,
                                                               to.payload->container, named, target)));
}

void *gc_weak_map_get(gc_weak_map *map, const void *key, size_t length) {
    LOCK_IF_SHARED;
    const access to = for_reading(open_map("gc_weak_map_get", map, (map_key){key, length}));
    return to.heap ? finish_read(&to, weak_map_get(&to.heap->weak, &to.heap->mutator, to.payload->container,
                                                   (map_key){key, length}))
                   : NULL;
}

size_t gc_weak_map_count(gc_weak_map *map) {
    return count_of("gc_weak_map_count", WEAK_MAP, map);
}

void *gc_weak_map_next(gc_weak_map *map, uint64_t *iter, const void **key, size_t *length) {
    LOCK_IF_SHARED;
    const access to = for_reading(open_container("gc_weak_map_next", WEAK_MAP, map));
    table_key from_start = 0;
    const weak_entry *const entry = to.heap ? read_next(&to, iter ? iter : &from_start) : NULL;
    const map_key found = entry ? weak_map_key_of(entry) : (map_key){0};
    if (key) {
        *key = found.bytes;
    }
    if (length) {
        *length = found.length;
    }
    return finish_read(&to, entry ? entry->watched->target : NULL);
}

gc_ephemerons *gc_ephemerons_new(void *parent) {
    return create_container("gc_ephemerons_new", WEAK_EPHEMERONS, parent, NULL);
}

gc_error gc_ephemerons_put(gc_ephemerons *pairs, void *key, void *value) {
    LOCK_IF_SHARED;
    const access to = open_container("gc_ephemerons_put", WEAK_EPHEMERONS, pairs);
    if (!to.heap) {
        return to.error;
    }
    node *const key_node = object_argument(to.heap, "gc_ephemerons_put", "key", key);
    node *const value_node =
        key_node && value ? object_argument(to.heap, "gc_ephemerons_put", "value", value) : NULL;
    if (!key_node || (value && !value_node)) {
        return GC_ERR_POINTER;
    }
    return finish_put(
        &to, "gc_ephemerons_put",
        UNTIL_ROOM_IS_MADE(to.heap, ephemerons_put(&to.heap->weak, &to.heap->mutator, to.payload->container,
                                                   key_node, value_node)));
}

void *gc_ephemerons_get(gc_ephemerons *pairs, void *key) {
    LOCK_IF_SHARED;
    const access to = open_container("gc_ephemerons_get", WEAK_EPHEMERONS, pairs);
    const node *const key_node = to.heap ? object_argument(to.heap, "gc_ephemerons_get", "key", key) : NULL;
    return key_node ? finish_read(&to, ephemerons_get(&to.heap->weak, &to.heap->mutator,
                                                      to.payload->container, key_node))
                    : NULL;
}

size_t gc_ephemerons_count(gc_ephemerons *pairs) {
    return count_of("gc_ephemerons_count", WEAK_EPHEMERONS, pairs);
}

void *gc_ephemerons_next(gc_ephemerons *pairs, uint64_t *iter, void **key) {
    LOCK_IF_SHARED;
    const access to = for_reading(open_container("gc_ephemerons_next", WEAK_EPHEMERONS, pairs));
    table_key from_start = 0;
    node *found = NULL;
    const node *const value = to.heap
                                  ? ephemerons_next(&to.heap->weak, &to.heap->mutator, to.payload->container,
                                                    iter ? iter : &from_start, &found)
                                  : NULL;
    if (key) {
        *key = object_of(&to, found);
    }
    return finish_read(&to, value);
}

/* ---- Finalizers and destructors. */

/* `kind` is NODE_FINALIZER or NODE_DESTRUCTOR. */
static gc_error arm(const char *call, node_flags kind, void *object, gc_finalizer function) {
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call(call);
    if (!heap) {
        return GC_ERR_NO_HEAP;
    }
    node *const found = object_argument(heap, call, "object", object);
    if (!found) {
        return GC_ERR_POINTER;
    }
    const bool is_finalizer = kind == NODE_FINALIZER;
    if (!is_finalizer && control_of_node(&heap->graph, found)) {
        return report(&heap->graph.errors, GC_ERR_POINTER, call,
                      "object (%p) is from gengc::make, and has a destructor of its own: give it a finalizer",
                      object);
    }
    const bool was_armed = node_has(found, kind);
    const bool is_set = is_finalizer ? finalizer_set(&heap->finalizers, &heap->mutator, found, function)
                                     : destructor_set(&heap->graph.space, found, function);
    if (node_has(found, kind) != was_armed) {
        scheduler_after_arming(heap, !was_armed);
    }
    /* A destructor has no record, so it leaves no work to undo. */
    if (is_finalizer) {
        scheduler_after_call(heap);
    }
    return is_set ? GC_OK : report_no_memory(heap, call, is_finalizer ? "a finalizer" : "a destructor");
}

gc_error gc_set_finalizer(void *object, gc_finalizer finalizer) {
    return arm("gc_set_finalizer", NODE_FINALIZER, object, finalizer);
}

/* Only the lock's holder may change an old node. A young one is this thread's alone, and the release that
 * publishes it also shows the others its destructor. */
ALWAYS_INLINE bool try_set_destructor(call_path path, const void *object, gc_finalizer destructor) {
    node *found = NULL;
    if (!destructor || !find_object(path, object, &found) || node_is_old(found)) {
        return false;
    }
    gc_finalizer *const kept_at = destructor_place_of(found);
    if (!kept_at || (!node_has(found, NODE_DESTRUCTOR) && !scheduler_try_arming(current_thread))) {
        return false;
    }
    interleave();
    destructor_set_at(kept_at, found, destructor);
    return true;
}

gc_error gc_set_destructor(void *object, gc_finalizer destructor) {
    return current_thread && TRY_SHARED(TIER_ANY, try_set_destructor(path, object, destructor))
               ? GC_OK
               : arm("gc_set_destructor", NODE_DESTRUCTOR, object, destructor);
}

size_t gc_run_finalizers(size_t max) {
    if (current_thread && !current_heap_has_ended() && !finalizers_have_work(&current_heap()->finalizers)) {
        return 0;
    }
    LOCK_IF_SHARED;
    gc_heap *const heap = heap_for_call("gc_run_finalizers");
    return heap ? scheduler_run_finalizers(heap, max ? max : SIZE_MAX) : 0;
}
