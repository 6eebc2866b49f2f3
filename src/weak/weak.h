/* What weak refs, sets, maps and tables of ephemerons are made of, and how collections clear them.
 *
 * Whatever names a node weakly does so through the node's watch. When the node dies, only the watch has to be
 * told. So a death takes the same short time however many weak refs and entries name the node, and no
 * collection needs to search a container for dead entries. The entries of a dead watch are removed later, a
 * few at a time.
 *
 * A node may have one watch as a weak value and another as the key of ephemerons. They are apart because a
 * value is cleared before the node's finalizer runs, and a key only when the node is freed. */
#ifndef GENGC_WEAK_WEAK_H
#define GENGC_WEAK_WEAK_H

#include "mutator/mutator.h"

typedef enum { WATCH_VALUE, WATCH_KEY, WATCH_KINDS } watch_kind;

typedef struct watch {
    node *target; /* NULL once it is dead */
    list entries; /* of containers; the marker uses the cursor */
    size_t entry_count;
    size_t references; /* other than entries: weak refs, the list of dead watches, and calls under way */
    struct watch *next_dead;
    watch_kind kind;
} watch;

/* A container is an object whose payload belongs to the library.
 *
 *   node -> weak_payload -> weak_container -> table of weak_entry -> watch -> target node
 *
 * A weak ref has no entries, and its payload points straight to the watch. */

typedef enum { WEAK_SET, WEAK_REF, WEAK_MAP, WEAK_EPHEMERONS } weak_kind;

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
    uint32_t stamp; /* the low 32 bits of the last that it was given */
} weak_entry;

/* An ephemeron is an entry that holds its value for as long as both its key and its table live.
 *
 * While the key or the table is young, so is the ephemeron: its hold is not counted, and each minor looks at
 * it. Once both are old so is the ephemeron. Its hold is then counted, and minors take it to be alive. */

typedef struct {
    weak_entry entry; /* whose target is the key */
    list_link in_age;
    node *value;
    bool is_young;
    bool is_counted;
} ephemeron;

typedef struct {
    graph_state *graph; /* nearly every function here needs it, most of them through several calls */
    table by_target[WATCH_KINDS]; /* the watches of living nodes */
    watch *dead_watches;          /* that still have entries to remove */
    list young_ephemerons;
    list old_ephemerons;             /* the major uses the cursor */
    weak_container *dead_containers; /* that still have entries to remove */
    size_t entry_count;
    table_stamp living_stamp; /* every entry whose target lives has this stamp or a later one */
    table_key value_cursor;   /* the place of PHASE_CLEAR_VALUES among the watches */
    siphash_key map_secret;
    bool has_map_secret;
} weak_state;

static inline const char *weak_kind_name(weak_kind kind) {
    static const char *const names[] = {[WEAK_SET] = "weak set",
                                        [WEAK_REF] = "weak ref",
                                        [WEAK_MAP] = "weak map",
                                        [WEAK_EPHEMERONS] = "ephemeron table"};
    return names[kind];
}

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

static inline weak_entry *weak_entry_in_watch(list_link *link) {
    return CONTAINER_OF(link, weak_entry, in_watch);
}

static inline bool weak_entry_is_dead(const weak_entry *entry) {
    return !entry->watched->target || !entry->container->owner;
}

/* Watches. */

/* NULL if the node has none. */
watch *watch_of(const weak_state *weak, const node *target, watch_kind kind);

/* The target is dead. `watched` may be NULL. */
work_units watch_kill(weak_state *weak, watch *watched);

/* Whether any weak ref, set or map names a living node. */
static inline bool watches_have_values(const weak_state *weak) {
    return weak->by_target[WATCH_VALUE].count > 0;
}

/* Takes a dead node out of every weak ref, set and map. */
static inline void watch_clear_values_of(weak_state *weak, const node *dead) {
    watch_kill(weak, watch_of(weak, dead, WATCH_VALUE));
}

/* Comes before a value is put in a weak map. Returns 0, or the errno of getentropy. */
int weak_maps_draw_secret(weak_state *weak);

/* The holds of ephemerons. */

void ephemeron_start_holding(weak_state *weak, ephemeron *pair, node *value);

/* Counts the hold ahead of time, for an ephemeron that is sure to turn old in the minor under way. */
void ephemeron_count_value(weak_state *weak, ephemeron *pair);
/* Promotes a young ephemeron if its key and table are old by now. */
void ephemeron_try_to_promote(weak_state *weak, ephemeron *pair);

/* Early freeing needs every hold counted. So young ephemerons lend their values a count, until it is
 * returned. */
work_units ephemerons_lend_counts(weak_state *weak);
void ephemerons_return_counts(weak_state *weak);

static inline ephemeron *ephemeron_of(weak_entry *entry) {
    assert(entry->container->kind == WEAK_EPHEMERONS);
    return CONTAINER_OF(entry, ephemeron, entry);
}

static inline ephemeron *ephemeron_in_age(list_link *link) {
    return CONTAINER_OF(link, ephemeron, in_age);
}

/* Whether the major under way keeps both its key and its table, going by what it has marked so far. */
static inline bool major_keeps_ephemeron(const ephemeron *pair) {
    const weak_entry *const entry = &pair->entry;
    return !weak_entry_is_dead(entry) && major_keeps(entry->watched->target) &&
           major_keeps(entry->container->owner);
}

/* Containers and their entries.
 *
 * A major may find nearly every target of a large container dead, and removing those entries takes many
 * slices. An iteration must not have to step over them all meanwhile. So an entry is stamped in its
 * container's table with the number of the latest major: when it is made, and again whenever a major marks
 * its target. An iteration then skips every page of the table that has no stamp from the last marking. */

/* Makes a new node a container. `target` is for a weak ref. False without memory. */
bool weak_make_container(weak_state *weak, mutator_state *mutator, node *owner, weak_kind kind, node *target);

/* Makes an entry of `size` bytes, which takes the place of any that `key` has. The caller fills in what
 * follows the weak_entry. NULL, with nothing changed, without memory. */
weak_entry *weak_entry_put(weak_state *weak, mutator_state *mutator, weak_container *container, table_key key,
                           node *target, size_t size);
/* Gives an entry another weak value. False, with nothing changed, without memory. */
bool weak_entry_retarget(weak_state *weak, mutator_state *mutator, weak_entry *entry, node *target);
void weak_entry_remove(weak_state *weak, weak_entry *entry);
/* For a container whose keys are those of its targets: the entry of one, or NULL. */
weak_entry *weak_entry_of_target(const weak_state *weak, const weak_container *container, const node *target);

/* Notes that the entry's target lives, as far as the latest major is concerned. */
void weak_entry_stamp(const weak_state *weak, weak_entry *entry);
/* No major marks a frozen node, so the entries that name it are stamped for good. */
void weak_stamp_entries_of(const weak_state *weak, const node *frozen);
/* The entry after `cursor`, which moves to it. It gives every entry whose target lives, and some others. */
weak_entry *weak_entry_next(weak_state *weak, const weak_container *container, table_key *cursor);

/* Has the current scope hold a node that was read from a container, and returns it. */
node *weak_hold(mutator_state *mutator, node *read);
/* Has the current scope hold the target of a weak value, and returns it. NULL if that is dead or about to be
 * cleared, or if `watched` is NULL. */
node *weak_read(mutator_state *mutator, const watch *watched);
/* Gives what weak_read would, but leaves it to the caller to hold the node, before any collection. */
node *weak_revive(graph_state *graph, const watch *watched);
/* The next entry of a set or map whose value lives. The current scope holds that value. */
weak_entry *weak_read_next(weak_state *weak, mutator_state *mutator, const weak_container *container,
                           table_key *cursor);

/* For a node that is being freed: kills its watches, and the container that it is. */
work_units weak_forget(weak_state *weak, const node *dead);
/* Removes entries of dead watches and containers. Returns less than the budget only when there are no
 * more. */
work_units weak_purge(weak_state *weak, work_units budget);

/* Begins PHASE_CLEAR_VALUES. */
void weak_start_clearing_values(weak_state *weak);
/* Returns less than the budget only when the phase is over. */
work_units weak_clear_unmarked_values(weak_state *weak, work_units budget);

static inline bool weak_has_garbage(const weak_state *weak) {
    return weak->dead_watches || weak->dead_containers;
}

#endif
