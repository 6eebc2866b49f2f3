#include "graphs.h"

#include "require.h"

#include <string.h>

static const uint64_t NODE_STAMP = 0x6e6f64656e6f6465;

_Thread_local size_t finalized_count;

node *node_new(void *parent) {
    node *object = gc_malloc(sizeof *object, parent, NULL);
    require(object != NULL);
    *object = (node){.stamp = NODE_STAMP};
    return object;
}

node *node_unheld(void) {
    gc_enter();
    node *object = node_new(NULL);
    gc_leave();
    return object;
}

bool alive(const node *object) {
    return gc_owns(object) && gc_size(object) >= sizeof *object && object->stamp == NODE_STAMP;
}

void cut(void *parent, void *child) {
    gc_enter();
    require(gc_link(parent, child, NULL) == GC_OK);
    gc_leave();
}

node *list_new(void *parent, size_t length) {
    node *head = node_new(parent);
    for (node *tail = head; tail->id + 1 < length; tail = tail->next) {
        tail->next = node_new(tail);
        tail->next->id = tail->id + 1;
    }
    return head;
}

node *ring_new(void *parent, size_t length) {
    node *head = list_new(parent, length);
    node *tail = head;
    while (tail->next != NULL) {
        tail = tail->next;
    }
    gc_store(tail, other, head);
    return head;
}

node *fan_new(void *parent, size_t children) {
    node *hub = node_new(parent);
    for (size_t i = 0; i < children; i++) {
        hub->next = node_new(hub);
    }
    return hub;
}

size_t list_length(const node *head) {
    size_t length = 0;
    for (; alive(head) && head->id == length; head = head->next) {
        length++;
    }
    return length;
}

void make_garbage(size_t count, size_t size) {
    for (size_t i = 0; i < count; i++) {
        gc_enter();
        void *object = gc_malloc(size, NULL, NULL);
        require(object != NULL);
        memset(object, 0xdd, size);
        gc_leave();
    }
}

void make_old(void) {
    for (int64_t i = 0; i < gc_get_option(GC_OPT_TENURE); i++) {
        gc_collect_minor();
    }
}

void step_until_idle(void) {
    for (size_t steps = 0; gc_step(0); steps++) {
        require(steps < 100000000);
    }
}

void run_sliced_major(void) {
    const uint64_t before = gc_stats().majors;
    gc_request_major();
    step_until_idle();
    require(gc_stats().majors > before);
}

uint64_t object_count(void) {
    return gc_stats().objects;
}

uint64_t total_work(void) {
    const gc_statistics now = gc_stats();
    return now.minor_work + now.major_work + now.early_free_work;
}

void count_finalized(void *object) {
    (void)object;
    finalized_count++;
}
