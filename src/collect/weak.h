/* What the weak containers share. Every entry points at its target through the target's one watch. So a death
 * clears any number of entries in O(1), in whatever container, and no minor scans a container. The entries of
 * dead watches and dead containers are purged a little at a time.
 *
 * A major may find nearly every target of a container dead. So that an iteration need not step over them all,
 * an entry is stamped in its container's table when it is made, and again whenever its target is marked. */
#ifndef GENGC_COLLECT_WEAK_H
#define GENGC_COLLECT_WEAK_H

#include "collect/collector.h"

typedef enum { WEAK_SET, WEAK_REF, WEAK_MAP, WEAK_EPHEMERONS } weak_kind;

static inline const char *weak_kind_name(weak_kind kind) {
    static const char *const names[] = {[WEAK_SET] = "weak set",
                                        [WEAK_REF] = "weak ref",
                                        [WEAK_MAP] = "weak map",
                                        [WEAK_EPHEMERONS] = "ephemeron table"};
    return names[kind];
}

typedef struct watch {
    node *target; /* NULL once it is dead */
    list entries;
    size_t entry_count;
    size_t references; /* besides the entries: weak refs, and the list of dead watches */
    struct watch *next_dead;
    watch_kind kind;
} watch;

typedef struct weak_container {
    node *owner; /* NULL once it is dead */
    table entries;
    struct weak_container *next_dead;
    table_key purge_cursor;
    weak_kind kind;
} weak_container;

/* The payload of a NODE_CONTAINER. Its pointer is NULL in a ref to nothing. */
typedef struct {
    weak_kind kind;
    union {
        weak_container *container;
        watch *referent;
    };
} weak_payload;

/* Each kind of entry starts with this. */
typedef struct {
    list_link in_watch;
    watch *watched;
    weak_container *container;
    table_key key;
    uint32_t size;
    uint32_t stamp; /* the low half of its latest */
} weak_entry;

typedef struct {
    weak_entry entry;
    list_link in_age;
    node *value;
    bool young;
    bool counted;
} ephemeron;

static inline weak_payload *weak_payload_of(const node *owner) {
    return (weak_payload *)((uintptr_t)owner + sizeof(node));
}

static inline bool node_is_weak(const node *owner, weak_kind kind) {
    return node_has(owner, NODE_CONTAINER) && weak_payload_of(owner)->kind == kind;
}

static inline bool entry_is_dead(const weak_entry *entry) {
    return !entry->watched->target || !entry->container->owner;
}

/* Makes a new node a container; `target` is for a ref. False without memory. */
bool weak_init(collector *gc, node *owner, weak_kind kind, node *target);

watch *watch_of(const collector *gc, const node *target, watch_kind kind);

/* An entry of `size` bytes, which takes the place of any that `key` has. NULL, with nothing changed, without
 * memory. The caller fills in what follows the weak_entry. */
weak_entry *entry_put(collector *gc, weak_container *container, table_key key, node *target, size_t size);
/* Gives an entry another weak value. False, with nothing changed, without memory. */
bool entry_retarget(collector *gc, weak_entry *entry, node *target);
void entry_remove(collector *gc, weak_entry *entry);
/* The entry of a container keyed by target. */
weak_entry *entry_of_target(const collector *gc, const weak_container *container, const node *target);

/* Notes that the entry's target lives, as far as the last major to start is concerned. */
void entry_stamp(const collector *gc, weak_entry *entry);
/* The entry after `cursor`, which moves to it. It gives every entry whose target lives, and some others. */
weak_entry *entry_next(collector *gc, const weak_container *container, table_key *cursor);

/* The target of a weak value, held by the current scope; NULL if it is dead or about to be cleared. */
node *weak_read(collector *gc, const watch *watched);
/* Makes a node that was read from a container safe to use. */
node *weak_hold(collector *gc, node *read);

/* How many entries of sets and maps name the node. */
size_t weak_entries_of(const collector *gc, const node *target);
/* For gc_freeze: no major marks a frozen target, so its entries are stamped for good. */
void weak_stamp_entries_of(const collector *gc, const node *frozen);

void weak_clear_values_of(collector *gc, node *target);
/* For a node that is being reclaimed. */
work_units weak_forget(collector *gc, node *dead);
work_units weak_purge(collector *gc, work_units budget);

/* The phase CLEAR_VALUES. Returns less than the budget only when it is over. */
work_units weak_clear_unmarked_values(collector *gc, work_units budget);

static inline bool weak_has_values(const collector *gc) {
    return gc->weak.watches[WATCH_VALUE].count > 0;
}

static inline bool weak_has_garbage(const collector *gc) {
    return gc->weak.dead_watches || gc->weak.dead_containers;
}

#endif
