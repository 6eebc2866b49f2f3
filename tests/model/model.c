#include "model.h"

#include <search.h>
#include <stdarg.h>
#include <stdlib.h>

static void print_line(const model *m, const char *format, va_list arguments) {
    (void)fprintf(stderr, "%s%zu %s: ", m->finalizing != NULL ? "    " : "", m->calls_made, m->call_name);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
}

void model_fail(const model *m, const char *format, ...) {
    (void)fputs("FAILED at call ", stderr);
    va_list arguments;
    va_start(arguments, format);
    print_line(m, format, arguments);
    va_end(arguments);
    abort();
}

void model_trace(const model *m, const char *format, ...) {
    if (m->tracing) {
        va_list arguments;
        va_start(arguments, format);
        print_line(m, format, arguments);
        va_end(arguments);
    }
}

static int compare_addresses(const void *left, const void *right) {
    const uintptr_t first = (uintptr_t)((const object *)left)->address;
    const uintptr_t second = (uintptr_t)((const object *)right)->address;
    return (first > second) - (first < second);
}

object *object_at(const model *m, void *address) {
    const object probe = {.address = address};
    object *const *const found = (object *const *)tfind(&probe, &m->by_address, compare_addresses);
    return found != NULL ? *found : NULL;
}

void object_reclaimed(model *m, object *gone) {
    (void)tdelete(gone, &m->by_address, compare_addresses);
    gone->state = RECLAIMED;
}

static void place(model *m, object *placed, void *address) {
    REQUIRE(m, (uintptr_t)address % 16 == 0, "%p is not aligned", address);
    object *const previous = object_at(m, address);
    if (previous != NULL) {
        REQUIRE(m, previous->state == DEAD, "the address of live #%u was reused", previous->serial);
        object_reclaimed(m, previous);
    }
    placed->address = address;
    REQUIRE(m, tsearch(placed, &m->by_address, compare_addresses) != NULL, "the model is out of memory");
}

object *object_add(model *m, object_kind kind, void *address) {
    object *const added = record_new(sizeof *added);
    vector_push(&m->records, added);
    vector_push(&m->present, added);
    /* It counts as dead until a traversal finds what holds it. */
    *added = (object){.serial = (unsigned)m->records.count, .kind = kind, .state = DEAD};
    place(m, added, address);
    m->recent[added->serial % RECENT_COUNT] = added;
    return added;
}

void fields_attach(object *owner, size_t count) {
    owner->kind = FIELDS;
    owner->fields = record_new(count * sizeof(field));
    owner->field_count = count;
    owner->usable = count * sizeof(void *);
}

void object_move(model *m, object *moved, void *address) {
    (void)tdelete(moved, &m->by_address, compare_addresses);
    place(m, moved, address);
}

unsigned serial_of(const object *subject) {
    return subject != NULL ? subject->serial : 0;
}

void *address_of(const object *subject) {
    return subject != NULL ? subject->address : NULL;
}

static void scope_free(scope *ended) {
    vector_free(&ended->held);
    vector_free(&ended->escaping);
    free(ended);
}

scope_stack *shadow_stack_add(model *m, gc_stack *real) {
    scope_stack *const added = record_new(sizeof *added);
    added->real = real;
    vector_push(&added->scopes, record_new(sizeof(scope)));
    vector_push(&m->stacks, added);
    return added;
}

void shadow_stack_remove(model *m, size_t index) {
    scope_stack *const removed = vector_take(&m->stacks, index);
    if (m->stack == removed) {
        m->stack = removed != m->own_stack ? m->own_stack : NULL;
    }
    while (removed->scopes.count > 0) {
        scope_free(vector_pop(&removed->scopes));
    }
    vector_free(&removed->scopes);
    free(removed);
}

size_t shadow_scope_depth(const model *m) {
    return m->stack->scopes.count - 1;
}

scope *shadow_scope_current(const model *m) {
    return vector_last(&m->stack->scopes);
}

void shadow_scope_open(model *m) {
    vector_push(&m->stack->scopes, record_new(sizeof(scope)));
}

void shadow_scope_close(model *m) {
    scope *const ended = vector_pop(&m->stack->scopes);
    vector_append(&shadow_scope_current(m)->held, &ended->escaping);
    scope_free(ended);
}

void shadow_scope_hold(model *m, object *held) {
    if (held != NULL) {
        vector_push(&shadow_scope_current(m)->held, held);
    }
}

void model_open(model *m) {
    m->call_name = "start";
    m->root.address = GC_ROOT;
    m->outside[0].address = (void *)m->locals;
    m->outside[1].address = record_new(sizeof m->locals);
    fields_attach(&m->outside[0], OUTSIDE_FIELDS);
    fields_attach(&m->outside[1], OUTSIDE_FIELDS);
    m->stack = m->own_stack = shadow_stack_add(m, NULL);
}

static void free_records(vector *records) {
    while (records->count > 0) {
        free(vector_pop(records));
    }
    vector_free(records);
}

void model_close(model *m) {
    for (size_t i = 0; i < m->records.count; i++) {
        object *const record = m->records.items[i];
        if (record->state != RECLAIMED) {
            object_reclaimed(m, record);
        }
        vector_free(&record->links);
        free(record->fields);
        free_records(&record->entries);
    }
    while (m->stacks.count > 0) {
        shadow_stack_remove(m, m->stacks.count - 1);
    }
    free_records(&m->records);
    free_records(&m->handles);
    vector_free(&m->stacks);
    vector_free(&m->present);
    vector_free(&m->reachable);
    vector_free(&m->arguments);
    vector_free(&m->root.links);
    vector_free(&m->destructible);
    free(m->outside[0].fields);
    free(m->outside[1].fields);
    free(m->outside[1].address);
}
