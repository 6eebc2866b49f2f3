#include "server.h"

#include "prices.h"

#include <string.h>

enum { INLINE_SIZE_MAX = 1024, PAGE_BYTES = 4096 };

void server_charge(server *running, size_t price, size_t *bytes) {
    *bytes += price;
    monitor_gain(&running->watch, price);
}

static void *stamp(server *running, void *object) {
    const uint64_t number = ++running->serial * 0x9e3779b97f4a7c15U;
    return memcpy(object, &number, sizeof number);
}

/* One byte in each page is enough to make all of an object resident. */
static void touch(char *object, size_t from) {
    for (size_t at = from + PAGE_BYTES; at < gc_size(object); at += PAGE_BYTES) {
        object[at] = 1;
    }
}

static void charge_for_object(server *running, void *object, size_t alignment, size_t size, size_t *bytes) {
    const size_t apart =
        size > INLINE_SIZE_MAX || alignment > HEADER_PRICE ? MOVED_PRICE + alignment - 1 : 0U;
    server_charge(running, gc_size(object) + running->label_price + HEADER_PRICE + apart, bytes);
}

GC_TYPE_WITH_TAIL(branch, children, back);

branch *server_branch(server *running, size_t children, size_t *bytes) {
    const size_t size = sizeof(branch) + children * sizeof(void *);
    branch *made = NULL;
    while ((made = gc_make_with_tail(branch, children)) == NULL) {
        after_refusal(&running->watch, "gc_make_with_tail", size);
    }
    charge_for_object(running, stamp(running, made), 1, size, bytes);
    after_allocation(&running->watch, "gc_make_with_tail", size);
    return made;
}

void *server_aligned_object(server *running, size_t alignment, size_t size, void *parent, size_t *bytes) {
    void *object = NULL;
    while ((object = alignment > 1 ? gc_aligned_alloc(alignment, size, parent, NULL)
                                   : gc_malloc(size, parent, NULL)) == NULL) {
        after_refusal(&running->watch, "gc_malloc", size + alignment);
    }
    touch(stamp(running, object), 0);
    charge_for_object(running, object, alignment, size, bytes);
    after_allocation(&running->watch, "gc_malloc", size + alignment - 1);
    return object;
}

void *server_object(server *running, size_t size, void *parent, size_t *bytes) {
    return server_aligned_object(running, 1, size, parent, bytes);
}

/* What a shrink frees counts as reachable until the request ends. */
void *server_resize(server *running, void *object, size_t size, size_t *bytes) {
    const size_t had = gc_size(object);
    void *moved = NULL;
    while ((moved = gc_realloc(object, size, NULL)) == NULL) {
        after_refusal(&running->watch, "gc_realloc", size);
    }
    const size_t has = gc_size(moved);
    if (has >= had) {
        touch(moved, had - had % PAGE_BYTES);
        server_charge(running, has - had, bytes);
    } else {
        *bytes -= had - has;
        running->request_bytes += had - has;
    }
    after_allocation(&running->watch, "gc_realloc", size);
    return moved;
}

void *server_grow(server *running, void *object, size_t size, size_t *bytes) {
    server_charge(running, MOVED_PRICE, bytes);
    for (size_t had = gc_size(object); had < size; had = gc_size(object)) {
        object = server_resize(running, object, 2 * had < size ? 2 * had : size, bytes);
    }
    return object;
}

static void *try_container(weak_style kind, void *target, void *parent) {
    switch (kind) {
    case BY_WEAK_REF:
        return gc_weak_ref_new(target, parent);
    case IN_WEAK_SET:
        return gc_weak_table(parent);
    case IN_WEAK_MAP:
        return gc_weak_map_new(parent);
    default:
        return gc_ephemerons_new(parent);
    }
}

void *server_container(server *running, weak_style kind, void *target, void *parent, size_t *bytes) {
    void *container = NULL;
    while ((container = try_container(kind, target, parent)) == NULL) {
        after_refusal(&running->watch, "making a weak container", WEAK_ENTRY_PRICE);
    }
    server_charge(running, WEAK_ENTRY_PRICE, bytes);
    after_allocation(&running->watch, "making a weak container", WEAK_ENTRY_PRICE);
    return container;
}

static gc_error try_put(weak_style kind, void *container, uint64_t key, void *object, void *value) {
    switch (kind) {
    case IN_WEAK_SET:
        return gc_link(container, NULL, object);
    case IN_WEAK_MAP:
        return gc_weak_map_put(container, &key, sizeof key, object);
    default:
        return gc_ephemerons_put(container, object, value);
    }
}

void server_put(server *running, weak_style kind, void *container, uint64_t key, void *object, void *value) {
    while (try_put(kind, container, key, object, value) != GC_OK) {
        after_refusal(&running->watch, "a weak entry", WEAK_ENTRY_PRICE);
    }
    after_allocation(&running->watch, "a weak entry", 0);
}

void server_link(server *running, void *parent, void *prev, void *now) {
    if (gc_link(parent, prev, now) != GC_OK) {
        monitor_fail(&running->watch, "gc_link failed");
    }
    after_call(&running->watch, "gc_link");
}

void server_assign(server *running, void **field, void *now) {
    gc_assign(field, now);
    after_call(&running->watch, "gc_assign");
}

void *server_any_row(server *running) {
    return running->rows[choose_below(&running->source, running->plan->rows)];
}

void server_begin_request(server *running) {
    gc_enter();
    after_call(&running->watch, "gc_enter");
}

void server_drop(server *running, size_t bytes, death record) {
    running->request_bytes += bytes;
    running->death_count += running->death_count < DEATHS_MAX;
    running->deaths[running->death_count - 1] = record;
}

void server_end_request(server *running) {
    const bool runs_finalizers = running->watch.last.pending_finalizers > 0;
    gc_leave();
    if (runs_finalizers) {
        after_long_call(&running->watch);
    } else {
        after_call(&running->watch, "gc_leave");
    }
    monitor_lose(&running->watch, running->request_bytes);
    running->request_bytes = 0;
    for (; running->death_count > 0; running->death_count--) {
        const death record = running->deaths[running->death_count - 1];
        monitor_bury(&running->watch, record.object, record.is_finalizable);
    }
}
