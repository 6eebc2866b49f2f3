/* The one way in which a call changes the declared fields of a typed object, in its three tiers (call.h).
 *
 * The fields of a young owner are not counted, so a store only writes them. For an old owner it also logs
 * which node the field has lost and which it has got, in the store buffer or else in the link cache. Either
 * way the scope takes what was there.
 *
 * In a shared heap the collector reads the fields at any time, and another thread may publish this one's
 * young nodes as soon as it is not busy. So unlike a link, a field is written before the call ends. */
#ifndef GENGC_CALLS_TYPED_H
#define GENGC_CALLS_TYPED_H

#include "calls/store.h"

#define NO_WORD SIZE_MAX

/* Which of the owner's words a field is. NO_WORD if it is none of those that its header counts. */
ALWAYS_INLINE size_t word_of_field(const node *owner, const void *payload, const void *field) {
    const size_t offset = (uintptr_t)field - (uintptr_t)payload;
    return offset % sizeof(void *) == 0 && offset / sizeof(void *) < fields_words(owner)
               ? offset / sizeof(void *)
               : NO_WORD;
}

ALWAYS_INLINE void *path_payload(call_path path, node *owner) {
    return path.tier != TIER_ANY || !node_has(owner, NODE_REMOTE)
               ? owner + 1
               : payload_of(&path.mutator->graph->space, owner);
}

/* find_value, for a declared field. It leaves to the checked tier whatever may be loose, and in a shared heap
 * the first field that an old remote payload gets into. */
ALWAYS_INLINE bool find_field_value(call_path path, const void *value, node **found) {
    const space_state *const space = &path.mutator->graph->space;
    *found = NULL;
    if (address_is_foreign(path.mutator->map, value)) {
        return true;
    }
    if (is_plain_object(path, value)) {
        *found = node_before(value);
        ASSUME(*found != NULL);
        return true;
    }
    if (path.tier != TIER_ANY) {
        return false;
    }
    const void *const address = without_tag((uintptr_t)value);
    if (is_outside_heaps(address)) {
        return is_outside_heaps((const char *)address - 1) && page_map_is_named((uintptr_t)address);
    }
    if (!find_around(path, address, found)) {
        return false;
    }
    if (!node_has(*found, NODE_REMOTE) || payload_remote(space, *found).is_in_field) {
        return true;
    }
    if (path.is_shared && node_is_old(*found)) {
        return false;
    }
    payload_note_in_field(space, *found);
    return true;
}

/* Whether the fields of a typed owner may be written outside the checked tier. The acquire pairs with the
 * release that ends NODE_UNLOGGED. */
ALWAYS_INLINE bool may_write_fields(call_path path, const node *owner) {
    const uint32_t state = path.is_shared ? node_state_acquire(owner) : node_state(owner);
    return LIKELY(!path.mutator->checks_fields && !(state & NODE_FROZEN) &&
                  !(path.is_shared && (state & NODE_OLD) && (state & NODE_UNLOGGED)));
}

/* The next stores into a large table are likely to follow, and can then be inline. */
ALWAYS_INLINE void note_tail(mutator_state *mutator, const node *owner, char *payload) {
    const size_t first = node_has(owner, NODE_REMOTE) ? fields_type(owner)->tail_word : NO_TAIL;
    if (first != NO_TAIL) {
        store_buffer_note_tail(&mutator->stores, (extent){payload + first * sizeof(void *),
                                                          (fields_words(owner) - first) * sizeof(void *)});
    }
}

ALWAYS_INLINE bool try_log_field(call_path path, node *owner, node *prev, node *now) {
    mutator_state *const mutator = path.mutator;
    if (UNLIKELY(!link_cache_has_room(&mutator->cache)) ||
        (path.is_shared ? prev && !node_is_old(prev) : stores_are_waiting(&mutator->stores))) {
        return false;
    }
    if (path.is_shared && now && !node_is_old(now)) {
        if (path.tier != TIER_ANY) {
            return false;
        }
        mutator_publish(mutator, now);
    }
    link_cache_append(&mutator->cache, path.is_shared ? owner : NULL, prev, now);
    return true;
}

/* Stores into any field of a typed owner. */
ALWAYS_INLINE bool try_store_typed(call_path path, node *owner, void *field, const void *now) {
    mutator_state *const mutator = path.mutator;
    char *const payload = path_payload(path, owner);
    const size_t word = word_of_field(owner, payload, field);
    node *added = NULL;
    node *removed = NULL;
    if (UNLIKELY(word == NO_WORD || !fields_include(owner, word))) {
        return word != NO_WORD && (gengc_write(field, now), true);
    }
    if (!may_write_fields(path, owner) || !find_field_value(path, now, &added)) {
        return false;
    }
    interleave_if(path.is_shared);
    const void *const prev = field_load(field);
    if (!path.is_shared && node_is_old(owner) && store_buffer_is_lent(&mutator->stores)) {
        if (mutator->exposed.stores.next >= mutator->exposed.stores.end) {
            return false;
        }
        gengc_append(&mutator->exposed.stores, NULL, prev, now);
        note_tail(mutator, owner, payload);
    } else if (!find_field_value(path, prev, &removed) ||
               (removed != added && ((removed && !stack_has_room(mutator->stacks.current)) ||
                                     (node_is_old(owner) && !try_log_field(path, owner, removed, added))))) {
        return false;
    } else if (removed && removed != added) {
        stack_push(mutator->stacks.current, removed);
    }
    interleave_if(path.is_shared);
    field_store(field, now);
    interleave_if(path.is_shared);
    return true;
}

/* gc_assign, for a field in any object. */
ALWAYS_INLINE bool try_assign(call_path path, node *owner, void *field, const void *now) {
    return node_has(owner, NODE_TYPED) ? try_store_typed(path, owner, field, now)
                                       : try_assign_link(path, owner, field, gengc_read(field), now);
}

/* What gc_copy is given. */
typedef struct {
    char *to;
    const char *from; /* NULL stands for NULLs */
    size_t count;
} transfer;

ALWAYS_INLINE const void *transfer_value(transfer all, size_t index) {
    return all.from ? gengc_read(all.from + index * sizeof(void *)) : NULL;
}

bool are_all_null(const char *values, size_t count);
/* Where the ranges overlap, the values are in the object both before and after. So shifting a vector changes
 * only the holds of what enters at one end and leaves at the other. */
transfer transfer_without_overlap(transfer all);
/* Writes the values, and changes no hold. */
void transfer_write(transfer all);

/* The usual gc_copy into a typed object, which fills a new one. */
bool try_fill_typed(call_path path, node *owner, transfer all);

/* ---- The checked tier. Errors are reported, and change nothing. The owner is typed. */

typedef enum { FIELD_DECLARED, FIELD_UNDECLARED, FIELD_REFUSED } field_kind;

/* The field lies in the owner. */
field_kind typed_field_argument(gc_heap *heap, const char *call, const node *owner, const void *field);
/* For a call that has no meaning for any other field, wherever that lies. */
bool declared_field_argument(gc_heap *heap, const char *call, const node *owner, const void *field);

/* Comes before a call reads what it is going to replace in these words. */
void typed_prepare_locked(gc_heap *heap, const char *call, node *owner, word_range words);
/* Changes the holds for one declared field, which had `prev`. It has got `now`, or is about to. */
void typed_replace_locked(gc_heap *heap, node *owner, const void *field, const void *prev, const void *now,
                          node *added);

void typed_store_locked(gc_heap *heap, const char *call, node *owner, void *field, const void *now);
void typed_copy_locked(gc_heap *heap, node *owner, transfer all);

/* Gives a new, zeroed node its type. */
void typed_begin_locked(gc_heap *heap, node *fresh, const type_record *type);
/* Gives a new one the first `size` bytes of another of its type. */
void typed_clone_locked(gc_heap *heap, node *copy, node *original, size_t size);
/* These two come before and after the payload is resized. The first drops what `size` cuts off, and the
 * second zeroes what has been added. */
void typed_cut_locked(gc_heap *heap, node *owner, size_t size);
void typed_extend_locked(gc_heap *heap, node *owner);

/* Whether a destructor is storing into its own object, and that needs no change of holds. That may be so of
 * any NULL that is stored into an owned object, which has no links. */
bool is_destructors_store(const mutator_state *mutator, const void *field, bool stores_null);

#endif
