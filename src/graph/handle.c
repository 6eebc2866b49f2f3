#include "graph/handle.h"

#include "graph/charge.h"
#include "graph/count.h"

#include <assert.h>
#include <string.h>

/* Stands at the head of the posted handles once the heap is gone. */
static gc_handle closed;

static size_t size_of(size_t label_length) {
    return sizeof(gc_handle) + label_length + 1;
}

static void unreference(handle_box *box) {
    if (atomic_fetch_sub(&box->references, 1) == 1) {
        system_free(box->arena, box);
    }
}

static void free_handle(gc_handle *handle) {
    handle_box *const box = handle->box;
    system_free(box->arena, handle);
    unreference(box);
}

/* It has a cache line to itself, since other threads write to it. */
static handle_box *box_of(graph *world) {
    enum { CACHE_LINE = 64 };
    if (!world->handle_box) {
        world->handle_box = system_alloc(world->memory.arena, sizeof(handle_box), CACHE_LINE, false);
        if (world->handle_box) {
            *world->handle_box = (handle_box){.references = 1, .arena = world->memory.arena};
        }
    }
    return world->handle_box;
}

gc_handle *handle_new(graph *world, node *held, const char *label) {
    const size_t length = strlen(label);
    handle_box *const box = box_of(world);
    gc_handle *const handle = box ? system_alloc(box->arena, size_of(length), GRANULE_SIZE, false) : NULL;
    if (!handle) {
        return NULL;
    }
    *handle = (gc_handle){.box = box, .held = held};
    memcpy(handle->label, label, length + 1);
    atomic_fetch_add(&box->references, 1);
    list_push_front(&world->handles, &handle->link);
    count_up(world, held);
    world->outside_links++;
    charge(world, COST_RECORD);
    world->memory.committed += size_of(length);
    return handle;
}

void handle_release(gc_handle *handle) {
    handle_box *const box = handle->box;
    gc_handle *head = atomic_load(&box->posted);
    do {
        if (head == &closed) {
            free_handle(handle);
            return;
        }
        handle->next_posted = head;
    } while (!atomic_compare_exchange_weak(&box->posted, &head, handle));
}

bool handle_is_orphan(const gc_handle *handle) {
    return atomic_load(&handle->box->posted) == &closed;
}

static void drop_next(graph *world) {
    handle_box *const box = world->handle_box;
    gc_handle *const handle = box->taken[0] ? box->taken[0] : atomic_exchange(&box->posted, NULL);
    if (box->taken_are_stale) {
        count_forget(world, handle->held);
    } else {
        count_down(world, handle->held);
    }
    box->taken[0] = handle->next_posted;
    if (!box->taken[0]) {
        box->taken[0] = box->taken[1];
        box->taken[1] = NULL;
        box->taken_are_stale &= box->taken[0] != NULL;
    }
    list_remove(&world->handles, &handle->link);
    world->outside_links--;
    world->memory.committed -= size_of(strlen(handle->label));
    free_handle(handle);
}

work_units handles_drop_posted(graph *world, work_units budget) {
    work_units done = 0;
    for (; done < budget && handles_are_posted(world); done += COST_RECORD) {
        drop_next(world);
    }
    return done;
}

void handles_go_stale(graph *world) {
    handle_box *const box = world->handle_box;
    if (handles_are_posted(world)) {
        assert(!box->taken_are_stale && !box->taken[1]);
        box->taken[box->taken[0] != NULL] = atomic_exchange(&box->posted, NULL);
        box->taken_are_stale = true;
    }
}

work_units handles_drop_one_stale(graph *world) {
    return world->handle_box && world->handle_box->taken_are_stale ? handles_drop_posted(world, 1) : 0;
}

static void free_chain(gc_handle *handle) {
    while (handle) {
        gc_handle *const next = handle->next_posted;
        free_handle(handle);
        handle = next;
    }
}

void handles_close(graph *world) {
    handle_box *const box = world->handle_box;
    if (box) {
        free_chain(atomic_exchange(&box->posted, &closed));
        free_chain(box->taken[0]);
        free_chain(box->taken[1]);
        unreference(box);
    }
}
