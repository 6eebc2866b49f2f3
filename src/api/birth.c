#include "api/birth.h"

#include "api/allocate.h"
#include "collect/finalizer.h"
#include "collect/link.h"
#include "collect/weak_values.h"
#include "graph/count.h"
#include "graph/payload.h"
#include "graph/scope.h"

bool size_is_allowed(const collector *gc, const char *call, size_t size) {
    if (size > LARGE_SIZE_MAX) {
        report(&gc->world.errors, GC_ERR_NO_MEMORY, call,
               "%zu bytes is past the limit of 1 TiB for one object", size);
        report_failure(GC_ERR_NO_MEMORY);
    }
    return size <= LARGE_SIZE_MAX;
}

void report_no_memory_for_object(collector *gc, const char *call, size_t size) {
    char wanted[64];
    (void)snprintf(wanted, sizeof wanted, "an object of %zu bytes", size);
    report_no_memory(gc, call, wanted);
}

/* A link that cannot be recorded pins the object, which is then safe to return. */
static bool give_to(collector *gc, node *parent, node *fresh) {
    if (!parent) {
        scope_hold(&gc->world, fresh);
    } else if (node_is_weak(parent, WEAK_SET)) {
        return weak_set_add(gc, weak_payload_of(parent)->container, fresh);
    } else {
        object_link(gc, parent, NULL, fresh);
    }
    return true;
}

node *birth_node(collector *gc, const birth *request) {
    node *const parent = request->parent ? parent_argument(gc, request->call, request->parent) : NULL;
    if (request->parent && !parent) {
        return report_failure(GC_ERR_POINTER);
    }
    if (!size_is_allowed(gc, request->call, request->size)) {
        return NULL;
    }
    node *const fresh = object_new(gc, (allocation){.size = request->size,
                                                    .zeroed = request->zeroed,
                                                    .arguments = {parent, request->argument}});
    if (fresh && gc->labels) {
        object_set_label(gc, fresh, request->labelled);
    }
    if (fresh && (!request->finalizer || finalizer_set(gc, fresh, request->finalizer)) &&
        give_to(gc, parent, fresh)) {
        return fresh;
    }
    if (fresh) {
        finalizer_set(gc, fresh, NULL);
    }
    report_no_memory_for_object(gc, request->call, request->size);
    return NULL;
}

void *birth_object(const birth *request) {
    collector *const gc = current_collector(request->call);
    if (!gc) {
        return report_failure(GC_ERR_NO_HEAP);
    }
    const node *const fresh = birth_node(gc, request);
    return fresh ? payload_of(&gc->world, fresh) : NULL;
}
