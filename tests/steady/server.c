#include "server.h"

#include "prices.h"

#include <string.h>

enum { SMALL_SIZE_MAX = 8192 };

void server_charge(server *running, size_t price, size_t *bytes) {
    *bytes += price;
    monitor_gain(&running->watch, price);
}

static void *stamp(server *running, void *object) {
    const uint64_t number = ++running->serial * 0x9e3779b97f4a7c15U;
    return memcpy(object, &number, sizeof number);
}

void *server_object(server *running, size_t size, void *parent, size_t *bytes) {
    void *object = NULL;
    while ((object = gc_malloc(size, parent, NULL)) == NULL) {
        after_refusal(&running->watch, "gc_malloc", size);
    }
    stamp(running, object);
    const size_t beside = running->label_price + HEADER_PRICE + (size > SMALL_SIZE_MAX ? MOVED_PRICE : 0U);
    server_charge(running, gc_size(object) + beside, bytes);
    after_allocation(&running->watch, "gc_malloc", size);
    return object;
}

void *server_grown_object(server *running, size_t size, void *parent, size_t *bytes) {
    void *object = server_object(running, sizeof(uint64_t), parent, bytes);
    server_charge(running, MOVED_PRICE, bytes);
    for (size_t had = gc_size(object); had < size; had = gc_size(object)) {
        const size_t wanted = 2 * had < size ? 2 * had : size;
        void *moved = NULL;
        while ((moved = gc_realloc(object, wanted, NULL)) == NULL) {
            after_refusal(&running->watch, "gc_realloc", wanted);
        }
        object = moved;
        server_charge(running, gc_size(object) - had, bytes);
        after_allocation(&running->watch, "gc_realloc", wanted);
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
