#include "stepped_heap.h"

#include "collect/minor.h"
#include "schedule/task.h"

#include <string.h>

enum { ERRORS_KEPT = 16, MESSAGE_SIZE = 256 };

static char messages[ERRORS_KEPT][MESSAGE_SIZE];
static size_t error_count;
size_t finalizer_calls;

static void record_error(gc_error error, const char *message, void *context) {
    (void)error;
    (void)context;
    if (error_count < ERRORS_KEPT) {
        (void)snprintf(messages[error_count++], MESSAGE_SIZE, "%s", message);
    }
}

size_t claim_errors(const char *text) {
    size_t matches = 0;
    for (; error_count > 0; error_count--) {
        matches += strstr(messages[error_count - 1], text) != NULL;
    }
    return matches;
}

void check_at(bool holds, const char *text, const char *file, int line) {
    if (!holds) {
        cr_assert_fail("%s:%d: %s", file, line, text);
    }
}

static void verify(void) {
    if (gc_verify() != 0) {
        cr_assert_fail("in phase %d: %s", (int)heap_phase(current_heap()), messages[error_count - 1]);
    }
}

void run_stepped(void (*body)(void)) {
    gc_on_error(record_error, NULL);
    check(gc_init_with("auto=off,tenure=1,finalizers=manual") == GC_OK);
    body();
    system_fail_nth(0, false);
    verify();
    explicit_finish_major(current_heap());
    verify();
    cr_assert_eq(error_count, 0, "unclaimed error: %s", messages[0]);
    gc_exit();
}

node *node_of(const void *object) {
    node *const found = node_find(&current_heap()->graph.payloads, object);
    cr_assert_not_null(found, "%p was reclaimed", object);
    return found;
}

uint32_t count_of(const void *object) {
    return node_count(node_of(object));
}

bool is_white(const void *object) {
    return !node_is_marked(node_of(object));
}

void *young_object(void *parent) {
    gc_enter();
    void *const object = gc_malloc(16, parent, NULL);
    gc_leave();
    check(object != NULL);
    return object;
}

void cut(void *parent, void *child) {
    gc_enter();
    gc_link(parent, child, NULL);
    gc_leave();
}

void promote_all(void) {
    minor_keep_all(current_heap());
}

void *old_object(void *parent) {
    void *const object = young_object(parent);
    promote_all();
    return object;
}

void start_major(void) {
    task_run_alone(current_heap(), (task){TASK_START_MAJOR, .why = CAUSE_REQUESTED});
}

static void advance(void) {
    check(heap_phase(current_heap()) != PHASE_IDLE);
    task_run_alone(current_heap(), (task){TASK_ADVANCE_MAJOR, .budget = 1});
    verify();
}

void advance_to(major_phase phase) {
    while (heap_phase(current_heap()) != phase) {
        advance();
    }
}

void sweep_past(const node *cell) {
    advance_to(PHASE_SWEEP);
    while (cell_is_unswept(&current_heap()->graph.space, cell)) {
        advance();
    }
    check(heap_phase(current_heap()) == PHASE_SWEEP);
}

/* In one piece and unverified, since the verifier's flush of the link cache would hide a missing one. */
void finish_major(void) {
    explicit_finish_major(current_heap());
}

void count_call(void *object) {
    (void)object;
    finalizer_calls++;
}

void resurrect(void *object) {
    finalizer_calls++;
    gc_link(GC_ROOT, NULL, object);
}
