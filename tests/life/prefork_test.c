/* Workers forked after gc_freeze share the heap that they inherit. */
#include "support/heap_test.h"
#include "support/require.h"

#include <string.h>

enum { RECORDS = 2000000, TEXT_SIZE = 220 };

static node **records;

/* Requests read the inherited records, link them from objects of their own, and leave some of those. */
static void serve(void) {
    const size_t before = private_dirty_bytes();
    const gc_statistics inherited = gc_stats();
    node *sessions[1000] = {NULL};
    for (size_t i = 0; i < 400000; i++) {
        GC_SCOPE;
        node *record = gc_keep(records[i * 7919 % RECORDS]);
        node *session = ring_new(NULL, 2);
        gc_store(session, other, record);
        gc_malloc(TEXT_SIZE, session, NULL);
        gc_link(GC_ROOT, sessions[i % 1000], session);
        sessions[i % 1000] = session;
        require(alive(record));
        if (i % 20000 == 0) {
            gc_request_major();
        }
    }
    gc_collect();
    require(gc_stats().minors > inherited.minors + 10 && gc_stats().majors > inherited.majors + 2);
    require(gc_stats().objects == inherited.objects + 3000);
    require(private_dirty_bytes() - before < inherited.bytes / 20);
}

HeapTest(prefork, a_worker_dirties_under_a_twentieth_of_the_heap, "") {
    records = gc_calloc(RECORDS, sizeof(node *), GC_ROOT, NULL);
    for (size_t i = 0; i < RECORDS; i++) {
        records[i] = node_new(records);
        memset(gc_malloc(TEXT_SIZE, records[i], NULL), 'x', TEXT_SIZE);
        if (i % 16 == 0) {
            make_garbage(1, TEXT_SIZE);
        }
    }
    gc_freeze();
    assert_at_least(gc_stats().bytes, 500 * MIB);
    cr_assert(succeeds_in_child(serve));
}
