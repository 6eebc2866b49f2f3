#include "graph/handle.h"

#include "base/compiler.h"
#include "base/sync.h"
#include "graph/hold.h"
#include "memory/system.h"

#include <string.h>

static_assert(sizeof(gc_handle) <= SLAB_CELL_SIZE, "a handle fits a cell of a slab");

/* A box's `posted` points to this once the heap is gone. */
static gc_handle closed;

static void count_released(handle_box *box, size_t released) {
    if (atomic_fetch_sub(&box->unreleased, released) == released) {
        slabs_free_all(&box->slabs);
        source_free(box, sizeof *box);
    }
}

/* The box shares no cache line, because other threads write to it. */
static bool make_box(handle_state *handles) {
    return handles->box || (handles->box = source_alloc(sizeof(handle_box), SLAB_CELL_SIZE));
}

bool handles_ring_on_release(handle_state *handles, bool rings) {
    if (!make_box(handles)) {
        return false;
    }
    atomic_store(&handles->box->rings, rings);
    return true;
}

static gc_handle *take_cell(handle_state *handles, graph_state *graph) {
    if (!make_box(handles)) {
        return NULL;
    }
    slab_state *const slabs = &handles->box->slabs;
    const size_t before = slabs->bytes;
    gc_handle *const cell = slab_take(slabs);
    pages_change_apart(&graph->space.pages, before, slabs->bytes);
    return cell;
}

static void give_cell(handle_state *handles, graph_state *graph, gc_handle *cell) {
    slab_state *const slabs = &handles->box->slabs;
    const size_t before = slabs->bytes;
    slab_give(slabs, cell);
    pages_change_apart(&graph->space.pages, before, slabs->bytes);
}

gc_handle *handle_new_root(handle_state *handles, graph_state *graph, uint16_t owner) {
    gc_handle *const handle = take_cell(handles, graph);
    if (handle) {
        *handle = (gc_handle){.home = handle_home_of(handles, owner), .kind = HANDLE_OF_SLOT};
        list_push_front(&handles->all, &handle->link);
        handles->count++;
        meter_charge(&graph->meter, COST_RECORD);
    }
    return handle;
}

void handle_free(handle_state *handles, graph_state *graph, gc_handle *handle) {
    list_remove(&handles->all, &handle->link);
    handles->count--;
    handles->made_by_hold -= !handle_is_root(handle);
    if (handle->kind == HANDLE_WITH_LONG_LABEL) {
        space_free(&graph->space, handle->long_label, strlen(handle->long_label) + 1);
    }
    give_cell(handles, graph, handle);
}

gc_handle *handle_new(handle_state *handles, graph_state *graph, node *held, const char *text) {
    gc_handle *const handle = handle_new_root(handles, graph, 0);
    if (!handle) {
        return NULL;
    }
    const bool is_long = !handle_label_is_short(text);
    char *const long_label = is_long ? space_alloc(&graph->space, strlen(text) + 1) : NULL;
    if (is_long && !long_label) {
        handle_free(handles, graph, handle);
        return NULL;
    }
    handle_fill(handle, held, is_long ? "" : text);
    if (is_long) {
        handle->kind = HANDLE_WITH_LONG_LABEL;
        handle->long_label = memcpy(long_label, text, strlen(text) + 1);
    }
    handles_note_made(handles, 1);
    hold_begin(graph, held);
    return handle;
}

void handle_flush(handle_state *handles, graph_state *graph, gc_handle *root) {
    assert(handle_is_root(root) && root->is_changed);
    root->is_changed = false;
    if (root->wanted != root->held) {
        if (root->wanted) {
            hold_begin(graph, root->wanted);
        }
        if (root->held) {
            hold_end(graph, root->held);
        }
        root->held = root->wanted;
    }
    if (root->is_dropped) {
        if (root->held) {
            hold_end(graph, root->held);
        }
        handle_free(handles, graph, root);
    }
}

void handle_release(gc_handle *handle) {
    handle_box *const box = handle_box_of(handle);
    if (tsan_release) {
        tsan_release(box);
    }
    /* Once the handle is posted, the box may be freed at any time. */
    const bool rings = atomic_load(&box->rings);
    gc_handle *head = atomic_load(&box->posted);
    do {
        if (head == &closed) {
            count_released(box, 1);
            return;
        }
        handle->next_posted = head;
    } while (!atomic_compare_exchange_weak(&box->posted, &head, handle));
    if (rings && !head) {
        bell_ring(box);
    }
}

bool handle_is_orphan(const gc_handle *handle) {
    return atomic_load(&handle_box_of(handle)->posted) == &closed;
}

/* All that the releasing threads did to the objects comes before whatever is done to those from here on. */
static gc_handle *take_posted(handle_box *box, gc_handle *replacement) {
    gc_handle *const posted = atomic_exchange(&box->posted, replacement);
    if (tsan_acquire) {
        tsan_acquire(box);
    }
    return posted;
}

static void drop_next_posted(handle_state *handles, graph_state *graph) {
    gc_handle *const handle = handles->taken[0] ? handles->taken[0] : take_posted(handles->box, NULL);
    /* In a shared heap, what a changed root wants needs a hold, so all is left to its flush. */
    node *const held = handle->is_changed ? NULL : handle->held;
    if (held && handles->taken_are_stale) {
        count_forget(graph, held);
    } else if (held) {
        hold_end(graph, held);
    }
    handles->taken[0] = handle->next_posted;
    if (!handles->taken[0]) {
        handles->taken[0] = handles->taken[1];
        handles->taken[1] = NULL;
        handles->taken_are_stale &= handles->taken[0] != NULL;
    }
    if (handle->is_changed) {
        handle->is_dropped = true;
    } else {
        handle_free(handles, graph, handle);
    }
}

work_units handles_drop_posted(handle_state *handles, graph_state *graph, work_units budget) {
    work_units done = 0;
    for (; done < budget && handles_are_posted(handles); done += COST_RECORD) {
        drop_next_posted(handles, graph);
    }
    return done;
}

void handles_go_stale(handle_state *handles) {
    if (handles_are_posted(handles)) {
        assert(!handles->taken_are_stale && !handles->taken[1]);
        handles->taken[handles->taken[0] != NULL] = take_posted(handles->box, NULL);
        handles->taken_are_stale = true;
    }
}

/* Stale handles are still in the list of all, so they are dropped before the walk could shade what they
 * held. */
work_units handles_shade_next(handle_state *handles, graph_state *graph) {
    if (handles->taken_are_stale) {
        return handles_drop_posted(handles, graph, 1);
    }
    list_link *const link = list_advance(&handles->all);
    if (!link) {
        return 0;
    }
    const node *const held = __atomic_load_n(&CONTAINER_OF(link, gc_handle, link)->held, __ATOMIC_ACQUIRE);
    if (held) {
        marks_shade(&graph->marks, held);
    }
    return COST_CHASED + COST_SHADE;
}

static size_t chain_length(const gc_handle *handle) {
    size_t length = 0;
    for (; handle; handle = handle->next_posted) {
        length++;
    }
    return length;
}

/* Counts the handles that the program has released, or will. It knows nothing of unused roots and those of
 * fields. */
static size_t count_programs_handles(const handle_state *handles) {
    size_t count = 0;
    for (list_link *link = handles->all.first; link; link = link->next) {
        const gc_handle *const handle = CONTAINER_OF(link, gc_handle, link);
        count += !handle_is_root(handle) ||
                 (handle->kind == HANDLE_OF_SLOT && handle->wanted && !handle->is_dropped);
    }
    return count;
}

/* The heap counts as one more handle until it has done with the box. */
void handles_close(handle_state *handles) {
    if (handles->box) {
        atomic_store(&handles->box->unreleased, count_programs_handles(handles) + 1);
        const gc_handle *const posted = take_posted(handles->box, &closed);
        count_released(handles->box, chain_length(posted) + chain_length(handles->taken[0]) +
                                         chain_length(handles->taken[1]) + 1);
    }
}
