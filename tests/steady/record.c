#include "record.h"

#include "prices.h"
#include "support/graphs.h"

static bool picks(size_t every, size_t index) {
    return every > 0 && index % every == 0;
}

static bool is_typed(const record_shape *shape, size_t index) {
    const bool needs_links = index == 0 || (picks(shape->rows_every, index) && shape->rows == ROWS_LINKED) ||
                             (picks(shape->weak_every, index) && shape->weak == BY_WEAK_REF);
    return picks(shape->typed_every, index) && !needs_links && !picks(shape->realloc_every, index) &&
           shape->alignment_bits == 0;
}

static size_t parent_index(const record_shape *shape, size_t index) {
    return (index - 1) / shape->fan_out;
}

static void *parent_of(const record_builder *record, size_t index) {
    return index == 0 || record->is_flat ? NULL : record->objects[parent_index(record->shape, index)];
}

/* It is about as large as `size`, or as its children need. */
static branch *new_branch(server *running, record_builder *record, size_t index, size_t size) {
    const record_shape *const shape = record->shape;
    const size_t needed = index * shape->fan_out + 1 < shape->objects ? shape->fan_out : 0;
    const size_t fitting = size / sizeof(void *);
    return server_branch(running, needed > fitting ? needed : fitting, &record->bytes);
}

/* Gives a parent the child that the scope holds. That entry counts until the request ends. */
static void attach(server *running, const record_builder *record, size_t index) {
    const record_shape *const shape = record->shape;
    void *const parent = parent_of(record, index);
    server_charge(running, LINK_PRICE, &running->request_bytes);
    if (is_typed(shape, parent_index(shape, index))) {
        server_assign(running, &((branch *)parent)->children[(index - 1) % shape->fan_out],
                      record->objects[index]);
    } else {
        server_link(running, parent, NULL, record->objects[index]);
    }
}

/* A header has room for a few links. The price of a child's link is the child's. */
static size_t child_link_price(const record_builder *record) {
    return record->is_flat || record->shape->fan_out >= LINKS_IN_HEADER ? LINK_PRICE : 0;
}

void record_add_object(server *running, record_builder *record) {
    const record_shape *const shape = record->shape;
    const size_t index = record->made++;
    const size_t size =
        shape->size_bits
            ? sizeof(uint64_t) + choose_magnitude(&running->source, shape->size_bits)
            : shape->least_size + choose_below(&running->source, shape->most_size - shape->least_size + 1);
    const bool is_resized = picks(shape->realloc_every, index);
    const size_t first_size = is_resized && !shape->is_shrunk ? sizeof(uint64_t) : size;
    void *const parent = parent_of(record, index);
    const bool is_attached_later =
        parent != NULL && (is_typed(shape, index) || is_typed(shape, parent_index(shape, index)));
    void *object = is_typed(shape, index)
                       ? new_branch(running, record, index, size)
                       : server_aligned_object(running, (size_t)1 << shape->alignment_bits, first_size,
                                               is_attached_later ? NULL : parent, &record->bytes);
    if (is_resized && shape->is_shrunk) {
        object = server_resize(running, object, sizeof(uint64_t) + choose_below(&running->source, size / 2),
                               &record->bytes);
    } else if (is_resized) {
        object = server_grow(running, object, size, &record->bytes);
    }
    record->objects[index] = object;
    if (is_attached_later) {
        attach(running, record, index);
    }
    server_charge(running, child_link_price(record), &record->bytes);
}

static void refer_weakly(server *running, record_builder *record, void *object) {
    const weak_style style = record->shape->weak;
    if (style == BY_WEAK_REF) {
        server_container(running, style, object, object, &record->bytes);
        return;
    }
    void *value = NULL;
    if (style == AS_EPHEMERON_KEY) {
        value = server_object(running, sizeof(uint64_t), NULL, &record->bytes);
        server_link(running, value, NULL, object);
    }
    void *const containers[] = {
        [IN_WEAK_SET] = running->set, [IN_WEAK_MAP] = running->map, [AS_EPHEMERON_KEY] = running->pairs};
    server_charge(running, WEAK_ENTRY_PRICE, &record->bytes);
    server_put(running, style, containers[style], ++running->serial, object, value);
}

static void refer_to_row(server *running, record_builder *record, void *object) {
    static const weak_style containers[] = {
        [ROWS_IN_SET] = IN_WEAK_SET, [ROWS_IN_MAP] = IN_WEAK_MAP, [ROWS_IN_EPHEMERONS] = AS_EPHEMERON_KEY};
    const row_style style = record->shape->rows;
    void *const row = server_any_row(running);
    if (style == ROWS_LINKED) {
        server_charge(running, LINK_PRICE, &record->bytes);
        server_link(running, object, NULL, row);
    } else if (style == ROWS_KEPT) {
        server_charge(running, LINK_PRICE, record->is_flat ? &record->bytes : &running->request_bytes);
        gc_keep(row);
        after_call(&running->watch, "gc_keep");
    } else {
        if (record->row_holder == NULL) {
            record->row_holder =
                server_container(running, containers[style], NULL, record->objects[0], &record->bytes);
        }
        server_charge(running, WEAK_ENTRY_PRICE, &record->bytes);
        server_put(running, containers[style], record->row_holder, ++running->serial, row, row);
    }
}

static void decorate(server *running, record_builder *record, size_t index) {
    const record_shape *const shape = record->shape;
    void *const object = record->objects[index];
    if (shape->cycles == CHILDREN_LINK_BACK || (shape->cycles == HEAD_LINKS_ITSELF && index == 0)) {
        void *const parent = parent_of(record, index);
        void *const back = parent ? parent : record->objects[0];
        if (is_typed(shape, index)) {
            server_assign(running, &((branch *)object)->back, back);
        } else {
            server_link(running, object, NULL, back);
        }
    }
    if (index == 0 && shape->external_bytes > 0) {
        server_charge(running, shape->external_bytes + NOTE_PRICE, &record->bytes);
        gc_set_external(object, shape->external_bytes);
        after_call(&running->watch, "gc_set_external");
    }
    if (picks(shape->finalizer_every, index)) {
        server_charge(running, FINALIZER_PRICE, &record->bytes);
        gc_set_finalizer(object, count_finalized);
        after_call(&running->watch, "gc_set_finalizer");
    }
    if (picks(shape->weak_every, index)) {
        refer_weakly(running, record, object);
    }
    for (size_t i = 0; picks(shape->rows_every, index) && i < shape->rows_each; i++) {
        refer_to_row(running, record, object);
    }
}

void record_decorate(server *running, record_builder *record) {
    for (; record->decorated < record->made; record->decorated++) {
        decorate(running, record, record->decorated);
    }
}
