/* What the four kinds of weak container are made of. A container is an object whose payload belongs to the
 * library.
 *
 *   node -> weak_payload -> weak_container -> table of weak_entry -> watch -> target node
 *
 * A weak ref has no entries, and its payload points straight to the watch. */
#ifndef GENGC_WEAK_CONTAINER_H
#define GENGC_WEAK_CONTAINER_H

#include "weak/watch.h"

typedef enum { WEAK_SET, WEAK_REF, WEAK_MAP, WEAK_EPHEMERONS } weak_kind;

static inline const char *weak_kind_name(weak_kind kind) {
    static const char *const names[] = {[WEAK_SET] = "weak set",
                                        [WEAK_REF] = "weak ref",
                                        [WEAK_MAP] = "weak map",
                                        [WEAK_EPHEMERONS] = "ephemeron table"};
    return names[kind];
}

/* It outlives its object until its entries have been removed. */
typedef struct weak_container {
    node *owner; /* NULL once it is dead */
    table entries;
    struct weak_container *next_dead;
    table_key purge_cursor;
    weak_kind kind;
} weak_container;

typedef struct {
    weak_kind kind;
    union {
        weak_container *container;
        watch *referent; /* NULL in a ref to nothing */
    };
} weak_payload;

/* Each kind of entry starts with this. */
typedef struct {
    list_link in_watch;
    watch *watched;
    weak_container *container;
    table_key key;
    uint32_t size;  /* of the whole entry */
    uint32_t stamp; /* the low 32 bits of the last that it was given; see weak.h */
} weak_entry;

static inline weak_payload *weak_payload_of(const node *owner) {
    assert(node_has(owner, NODE_CONTAINER));
    return (weak_payload *)((uintptr_t)owner + sizeof(node));
}

static inline bool node_is_weak(const node *owner, weak_kind kind) {
    return node_has(owner, NODE_CONTAINER) && weak_payload_of(owner)->kind == kind;
}

/* 0 for a node that is no container. */
static inline size_t weak_entries_in(const node *owner) {
    const bool has_entries = node_has(owner, NODE_CONTAINER) && !node_is_weak(owner, WEAK_REF);
    return has_entries ? weak_payload_of(owner)->container->entries.count : 0;
}

static inline weak_entry *entry_in_watch(list_link *link) {
    return CONTAINER_OF(link, weak_entry, in_watch);
}

static inline bool entry_is_dead(const weak_entry *entry) {
    return !entry->watched->target || !entry->container->owner;
}

#endif
