#include "graph/handle.h"

#include "graph/count.h"

#include <string.h>

/* A box's `posted` points to this once the heap is gone. */
static gc_handle closed;

void handles_init(handle_state *handles, graph_state *graph) {
    handles->graph = graph;
}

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

/* The box has a cache line to itself, because other threads write to it. */
static handle_box *open_box(handle_state *handles) {
    enum { CACHE_LINE = 64 };
    if (!handles->box) {
        const arena from = handles->graph->space.pages.arena;
        handles->box = system_alloc(from, sizeof(handle_box), CACHE_LINE, false);
        if (handles->box) {
            *handles->box = (handle_box){.references = 1, .arena = from};
        }
    }
    return handles->box;
}

gc_handle *handle_new(handle_state *handles, node *held, const char *text) {
    graph_state *const graph = handles->graph;
    const size_t length = strlen(text);
    handle_box *const box = open_box(handles);
    gc_handle *const handle = box ? system_alloc(box->arena, size_of(length), GRANULE_SIZE, false) : NULL;
    if (!handle) {
        return NULL;
    }
    *handle = (gc_handle){.box = box, .held = held};
    memcpy(handle->label, text, length + 1);
    atomic_fetch_add(&box->references, 1);
    list_push_front(&handles->all, &handle->link);
    handles->count++;
    count_up(graph, held);
    meter_charge(&graph->meter, COST_RECORD);
    pages_change_apart(&graph->space.pages, 0, size_of(length));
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

static void drop_next_posted(handle_state *handles) {
    graph_state *const graph = handles->graph;
    gc_handle *const handle =
        handles->taken[0] ? handles->taken[0] : atomic_exchange(&handles->box->posted, NULL);
    if (handles->taken_are_stale) {
        count_forget(graph, handle->held);
    } else {
        count_down(graph, handle->held);
    }
    handles->taken[0] = handle->next_posted;
    if (!handles->taken[0]) {
        handles->taken[0] = handles->taken[1];
        handles->taken[1] = NULL;
        handles->taken_are_stale &= handles->taken[0] != NULL;
    }
    list_remove(&handles->all, &handle->link);
    handles->count--;
    pages_change_apart(&graph->space.pages, size_of(strlen(handle->label)), 0);
    free_handle(handle);
}

work_units handles_drop_posted(handle_state *handles, work_units budget) {
    work_units done = 0;
    for (; done < budget && handles_are_posted(handles); done += COST_RECORD) {
        drop_next_posted(handles);
    }
    return done;
}

void handles_go_stale(handle_state *handles) {
    if (handles_are_posted(handles)) {
        assert(!handles->taken_are_stale && !handles->taken[1]);
        handles->taken[handles->taken[0] != NULL] = atomic_exchange(&handles->box->posted, NULL);
        handles->taken_are_stale = true;
    }
}

void handles_start_marking(handle_state *handles) {
    list_rewind(&handles->all);
}

/* Stale handles are still in the list of all, so they are dropped before the walk could shade what they
 * held. */
work_units handles_shade_next(handle_state *handles) {
    if (handles->taken_are_stale) {
        return handles_drop_posted(handles, 1);
    }
    list_link *const link = list_advance(&handles->all);
    if (!link) {
        return 0;
    }
    shade(&handles->graph->marks, CONTAINER_OF(link, gc_handle, link)->held);
    return COST_CHASED + COST_SHADE;
}

static void free_chain(gc_handle *handle) {
    while (handle) {
        gc_handle *const next = handle->next_posted;
        free_handle(handle);
        handle = next;
    }
}

void handles_close(handle_state *handles) {
    if (handles->box) {
        free_chain(atomic_exchange(&handles->box->posted, &closed));
        free_chain(handles->taken[0]);
        free_chain(handles->taken[1]);
        unreference(handles->box);
    }
}
