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
    list_push(&m->records, added);
    list_push(&m->present, added);
    /* It counts as dead until a traversal finds what holds it. */
    *added = (object){.serial = (unsigned)m->records.count, .kind = kind, .state = DEAD};
    place(m, added, address);
    m->recent[added->serial % RECENT_COUNT] = added;
    return added;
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
    list_free(&ended->held);
    list_free(&ended->escaping);
    free(ended);
}

scope_stack *stack_add(model *m, gc_stack *real) {
    scope_stack *const added = record_new(sizeof *added);
    added->real = real;
    list_push(&added->scopes, record_new(sizeof(scope)));
    list_push(&m->stacks, added);
    return added;
}

void stack_remove(model *m, size_t index) {
    scope_stack *const removed = list_take(&m->stacks, index);
    if (m->stack == removed) {
        m->stack = index > 0 ? m->stacks.items[0] : NULL;
    }
    while (removed->scopes.count > 0) {
        scope_free(list_pop(&removed->scopes));
    }
    list_free(&removed->scopes);
    free(removed);
}

size_t scope_depth(const model *m) {
    return m->stack->scopes.count - 1;
}

scope *scope_current(const model *m) {
    return list_last(&m->stack->scopes);
}

void scope_open(model *m) {
    list_push(&m->stack->scopes, record_new(sizeof(scope)));
}

void scope_close(model *m) {
    scope *const ended = list_pop(&m->stack->scopes);
    list_append(&scope_current(m)->held, &ended->escaping);
    scope_free(ended);
}

void scope_hold(model *m, object *held) {
    if (held != NULL) {
        list_push(&scope_current(m)->held, held);
    }
}

void model_open(model *m) {
    m->call_name = "start";
    m->root.address = GC_ROOT;
    m->stack = stack_add(m, NULL);
}

static void free_records(list *records) {
    while (records->count > 0) {
        free(list_pop(records));
    }
    list_free(records);
}

void model_close(model *m) {
    for (size_t i = 0; i < m->records.count; i++) {
        object *const record = m->records.items[i];
        if (record->state != RECLAIMED) {
            object_reclaimed(m, record);
        }
        list_free(&record->links);
        free_records(&record->entries);
    }
    while (m->stacks.count > 0) {
        stack_remove(m, m->stacks.count - 1);
    }
    free_records(&m->records);
    free_records(&m->handles);
    list_free(&m->stacks);
    list_free(&m->present);
    list_free(&m->reachable);
    list_free(&m->arguments);
    list_free(&m->root.links);
}
