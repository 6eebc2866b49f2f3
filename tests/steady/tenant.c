#include "tenant.h"

#include "prices.h"
#include "support/require.h"

#include <string.h>

void tenant_open(server *running, tenant *part, const tenant_plan *plan) {
    *part = (tenant){.plan = plan,
                     .slots = calloc(plan->capacity, sizeof(slot)),
                     .record.objects = calloc(plan->record.objects, sizeof(void *))};
    require(part->slots != NULL && part->record.objects != NULL);
    size_t lasting = 0;
    if (plan->holder == AS_EPHEMERON_VALUES) {
        part->owner = server_container(running, AS_EPHEMERON_KEY, NULL, GC_ROOT, &lasting);
        for (size_t i = 0; i < plan->capacity; i++) {
            part->slots[i].key = server_object(running, sizeof(uint64_t), GC_ROOT, &lasting);
        }
    } else {
        part->owner =
            plan->holder == ON_ROOT ? GC_ROOT : server_object(running, sizeof(uint64_t), GC_ROOT, &lasting);
    }
}

bool tenant_is_full(const tenant *part) {
    return part->started > part->plan->capacity;
}

void tenant_close(tenant *part) {
    for (size_t i = 0; part->plan->holder == BY_HANDLES && i < part->plan->capacity; i++) {
        gc_release(part->slots[i].handle);
    }
    free(part->slots);
    free((void *)part->record.objects);
}

static slot *slot_after(const tenant *part, const slot *place, size_t steps) {
    return &part->slots[((size_t)(place - part->slots) + steps) % part->plan->capacity];
}

/* The owner links the oldest record, and each record the next. One that leaves goes on linking its successor,
 * as it would in a program that only moves its head pointer. */
static void enqueue(server *running, const tenant *part, const slot *place, void *head) {
    const bool links_back = part->plan->holder == IN_DOUBLY_LINKED_QUEUE;
    if (part->started == 1 || part->plan->capacity == 1) {
        server_link(running, part->owner, place->head, head);
        return;
    }
    void *const newest = slot_after(part, place, part->plan->capacity - 1)->head;
    server_link(running, newest, NULL, head);
    if (links_back) {
        server_link(running, head, NULL, newest);
    }
    if (place->head != NULL) {
        void *const oldest = slot_after(part, place, 1)->head;
        server_link(running, part->owner, place->head, oldest);
        server_link(running, oldest, links_back ? place->head : NULL, NULL);
    }
}

/* Holds a new head in place of the slot's last. */
static void hold(server *running, tenant *part, slot *place, void *head) {
    switch (part->plan->holder) {
    case IN_QUEUE:
    case IN_DOUBLY_LINKED_QUEUE:
        enqueue(running, part, place, head);
        break;
    case BY_HANDLES:
        server_charge(running, HANDLE_PRICE, &part->record.bytes);
        gc_release(place->handle);
        place->handle = gc_hold(head, NULL);
        after_call(&running->watch, "gc_hold");
        break;
    case BY_STACKS:
        break;
    case AS_EPHEMERON_VALUES:
        server_charge(running, WEAK_ENTRY_PRICE, &part->record.bytes);
        server_put(running, AS_EPHEMERON_KEY, part->owner, 0, place->key, head);
        break;
    default:
        server_charge(running, LINK_PRICE, &part->record.bytes);
        server_link(running, part->owner, place->head, head);
    }
    place->head = head;
}

static void start_record(server *running, tenant *part) {
    const tenant_plan *const plan = part->plan;
    const bool in_turn = plan->holder == IN_RING || plan->holder == IN_QUEUE ||
                         plan->holder == IN_DOUBLY_LINKED_QUEUE || part->started < plan->capacity;
    slot *const place = &part->slots[in_turn ? part->started % plan->capacity
                                             : choose_below(&running->source, plan->capacity)];
    if (place->head != NULL) {
        if (!witness_is_there(place->last)) {
            monitor_fail(&running->watch, "%p was reclaimed while it was reachable", place->last.address);
        }
        server_drop(running, place->bytes, (death){place->last, plan->record.finalizer_every > 0});
    }
    part->started++;
    part->building = place;
    part->record = (record_builder){
        .shape = &plan->record, .objects = part->record.objects, .is_flat = plan->holder == BY_STACKS};
    if (plan->holder == BY_STACKS) {
        server_charge(running, STACK_PRICE, &part->record.bytes);
        gc_stack_free(place->stack);
        after_call(&running->watch, "gc_stack_free");
        place->stack = gc_stack_new();
        after_call(&running->watch, "gc_stack_new");
    }
}

static void switch_stack(server *running, const tenant *part, gc_stack *stack) {
    if (part->plan->holder == BY_STACKS) {
        gc_stack_use(stack);
        after_call(&running->watch, "gc_stack_use");
    }
}

void tenant_take_turn(server *running, tenant *part) {
    record_builder *const record = &part->record;
    const bool starts = part->building == NULL;
    if (starts) {
        start_record(running, part);
    }
    slot *const place = part->building;
    switch_stack(running, part, place->stack);
    for (size_t i = 0; i < part->plan->objects_per_turn && record->made < record->shape->objects; i++) {
        record_add_object(running, record);
        if (!part->plan->decorates_later) {
            record_decorate(running, record);
        }
    }
    record_decorate(running, record);
    switch_stack(running, part, NULL);
    if (starts) {
        hold(running, part, place, record->objects[0]);
    }
    if (record->made == record->shape->objects) {
        place->last.address = record->objects[record->made - 1];
        memcpy(&place->last.stamp, place->last.address, sizeof place->last.stamp);
        place->bytes = record->bytes;
        part->building = NULL;
    }
}
