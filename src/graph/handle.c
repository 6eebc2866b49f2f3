#include "graph/handle.h"

#include "graph/count.h"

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
    world->memory.committed += size_of(length);
    return handle;
}

static void drop(graph *world, gc_handle *handle) {
    list_remove(&world->handles, &handle->link);
    count_down(world, handle->held);
    world->outside_links--;
    world->memory.committed -= size_of(strlen(handle->label));
    free_handle(handle);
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

work_units handles_drop_posted(graph *world, work_units budget) {
    handle_box *const box = world->handle_box;
    work_units done = 0;
    for (; done < budget && handles_are_posted(world); done += HANDLE_DROP_COST) {
        gc_handle *const handle = box->taken ? box->taken : atomic_exchange(&box->posted, NULL);
        box->taken = handle->next_posted;
        drop(world, handle);
    }
    return done;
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
        free_chain(box->taken);
        unreference(box);
    }
}
