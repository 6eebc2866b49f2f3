#include "memory/slab.h"

#include "base/compiler.h"
#include "memory/source.h"
#include "memory/system.h"

#include <assert.h>

enum { SLAB_SIZE = SYSTEM_PAGE_ALIGNMENT, SLAB_CELLS = SLAB_SIZE / SLAB_CELL_SIZE - 1 };

typedef struct free_cell {
    struct free_cell *next;
} free_cell;

/* It takes the place of the first cell. */
typedef struct slab {
    list_link link;
    free_cell *given; /* cells that have been used before */
    size_t cut;       /* how many have ever been used; the pages of the rest are untouched */
    size_t in_use;
} slab;

static_assert(sizeof(slab) <= SLAB_CELL_SIZE, "a slab's header fits its first cell");

static bool add_slab(slab_state *slabs) {
    slab *const added = slabs->empty ? slabs->empty : source_alloc(SLAB_SIZE, SLAB_SIZE);
    if (added) {
        slabs->bytes += slabs->empty ? 0 : SLAB_SIZE;
        slabs->empty = NULL;
        list_push_front(&slabs->with_room, &added->link);
    }
    return added != NULL;
}

void *slab_take(slab_state *slabs) {
    if (system_injects_failure() || (!slabs->with_room.first && !add_slab(slabs))) {
        return NULL;
    }
    slab *const home = CONTAINER_OF(slabs->with_room.first, slab, link);
    void *const cell = home->given ? (void *)home->given : (char *)home + ++home->cut * SLAB_CELL_SIZE;
    home->given = home->given ? home->given->next : NULL;
    if (++home->in_use == SLAB_CELLS) {
        list_remove(&slabs->with_room, &home->link);
        list_push_front(&slabs->full, &home->link);
    }
    return cell;
}

static void free_slab(slab_state *slabs, slab *freed) {
    if (freed) {
        source_free(freed, SLAB_SIZE);
        slabs->bytes -= SLAB_SIZE;
    }
}

void slab_give(slab_state *slabs, void *cell) {
    slab *const home = (slab *)round_down((uintptr_t)cell, SLAB_SIZE);
    free_cell *const given = cell;
    given->next = home->given;
    home->given = given;
    if (home->in_use-- == SLAB_CELLS) {
        list_remove(&slabs->full, &home->link);
        list_push_back(&slabs->with_room, &home->link);
    } else if (home->in_use == 0) {
        list_remove(&slabs->with_room, &home->link);
        free_slab(slabs, slabs->empty);
        slabs->empty = home;
    }
}

void slabs_free_all(slab_state *slabs) {
    list_splice_front(&slabs->full, &slabs->with_room);
    for (list_link *link; (link = slabs->full.first);) {
        list_remove(&slabs->full, link);
        free_slab(slabs, CONTAINER_OF(link, slab, link));
    }
    free_slab(slabs, slabs->empty);
    slabs->empty = NULL;
}
