/* Owned objects: those of gengc::make, which live by a use count. Their node is their control block
 * (gengc/uses.h), with the counts in the place of links. It has no holds, and no minor or major looks at it.
 *
 * This module has what is known of a control block without its heap: its flags, its class, its object, and
 * the uses that lie in that. */
#ifndef GENGC_GRAPH_CONTROL_H
#define GENGC_GRAPH_CONTROL_H

#include "graph/graph.h"

#include <gengc/uses.h>

static_assert(offsetof(gc_control, state) == offsetof(node, state), "a control block is a node");

ALWAYS_INLINE gc_control *node_as_control(const node *owned) {
    return (gc_control *)(uintptr_t)owned;
}

ALWAYS_INLINE node *control_as_node(const gc_control *control) {
    return (node *)(uintptr_t)control;
}

ALWAYS_INLINE uint64_t control_word(const gc_control *control) {
    return __atomic_load_n(&control->word, __ATOMIC_ACQUIRE);
}

ALWAYS_INLINE uint32_t control_uses(const gc_control *control) {
    return gengc_uses_in(control_word(control));
}

ALWAYS_INLINE bool control_has(const gc_control *control, uint64_t any_of) {
    return (control_word(control) & any_of) != 0;
}

/* Returns the word as it was. */
static inline uint64_t control_set(gc_control *control, uint64_t flags) {
    return __atomic_fetch_or(&control->word, flags, __ATOMIC_SEQ_CST);
}

static inline void control_clear(gc_control *control, uint64_t flags) {
    __atomic_fetch_and(&control->word, ~flags, __ATOMIC_SEQ_CST);
}

/* Returns whether the caller is the one to run the destructor. */
static inline bool control_disarm(gc_control *control) {
    return !(control_set(control, GENGC_DISARMED) & GENGC_DISARMED);
}

enum { CLASSES_MAX = (NODE_COUNT_STUCK >> NODE_COUNT_SHIFT) - 1 };

/* The classes of the whole process. Proxies have the number 0, and no class. */
extern HIDDEN const gc_class *classes_by_number[CLASSES_MAX + 1];

/* Gives the class its `state`. False past CLASSES_MAX. */
bool class_register(gc_class *type);

ALWAYS_INLINE uint32_t control_class_number(const gc_control *control) {
    return RACING(uint32_t, control->state) >> NODE_COUNT_SHIFT;
}

ALWAYS_INLINE const gc_class *control_class(const gc_control *control) {
    return __atomic_load_n(&classes_by_number[control_class_number(control)], __ATOMIC_RELAXED);
}

/* A proxy is a control block with no object, which stands for one of the C interface (weak/tie.h). */
static inline bool control_is_proxy(const gc_control *control) {
    return control_class_number(control) == 0;
}

static inline bool control_is_part(const gc_control *control) {
    return control_is_proxy(control) || control_class(control)->is_part;
}

static inline bool control_has_destructor(const gc_control *control) {
    return !control_is_proxy(control) && control_class(control)->destroy;
}

/* All the bytes that its object may take. */
extent control_extent(const gc_control *control);

/* Whether its object is there, or may be revived. */
static inline bool control_is_living(const gc_control *control) {
    const uint64_t word = control_word(control);
    return word & GENGC_TIED ? !(word & GENGC_DISARMED) : gengc_uses_in(word) > 0;
}

/* Takes a weak, which keeps the memory. False if the last has gone already. */
bool control_pin(gc_control *control);

/* The control block that lies at the address, which may be any number. NULL if there is none, or only a
 * proxy. */
ALWAYS_INLINE gc_control *control_at(const space_state *space, uintptr_t address) {
    return address_is_node(space_map(space), address) && node_is_owned((const node *)address)
               ? (gc_control *)address
               : NULL;
}

/* ---- Finding uses. A thread may be writing the object, so what is found may be out of date at once. */

typedef struct {
    gc_use *next;
    gc_use *end;
    /* Of the word that was found last. */
    gc_use *use;
    uintptr_t target; /* where its control block would be, which the caller has to check */
    bool is_of_part;
} use_scan;

/* The object of one that is not living has none. */
use_scan use_scan_of(const gc_control *control);
/* Goes to the next word that may be a use. False at the end. */
bool use_scan_next(use_scan *scan);
/* Whether that word is still a use of the target. If so, the caller also sees all that came before it. */
bool use_leads_to(gc_use *use, const gc_control *target);

/* ---- Lists of control blocks, in memory from malloc, since threads without a heap add to them too. All
 * zeros is an empty one. */

typedef struct {
    gc_control **items;
    size_t count;
    size_t capacity;
} control_list;

/* Makes room for one more in an array from malloc, and returns the array. NULL, with nothing changed, without
 * memory. It leaves errno alone. */
void *array_with_room(void *items, size_t count, size_t *capacity, size_t item_size);

/* False without memory. */
bool control_list_add(control_list *controls, gc_control *added);
/* Also pins it. False, with neither done, without memory or if its last weak has gone. */
bool control_list_pin(control_list *controls, gc_control *added);
/* Leaves it empty, and returns what it had. */
control_list control_list_take(control_list *controls);
void control_list_free(control_list *controls);

#endif
