/* Ordinary servers, at many widths, which never collect by hand. Memory has to level off. */
#include "call_meter.h"
#include "model/choices.h"
#include "support/require.h"

typedef void (*operation)(size_t number, size_t width);

/* The peak of committed memory, which the second half of the run may not raise by more than a few blocks. */
static uint64_t level_of(operation serve, size_t operations, size_t width) {
    uint64_t peaks[2] = {0};
    for (size_t number = 0; number < operations; number++) {
        gc_enter();
        serve(number, width);
        gc_leave();
        check_the_last_call();
        uint64_t *const peak = &peaks[number >= operations / 2];
        *peak = last.committed_bytes > *peak ? last.committed_bytes : *peak;
    }
    assert_at_most(peaks[1], peaks[0] + peaks[0] / 16 + MIB);
    return peaks[1];
}

/* Adds one segment of `width` items, and drops the oldest once a thousand items are live. */
static void pass_a_segment(size_t number, size_t width) {
    static node *oldest;
    static node *newest;
    if (number == 0) {
        oldest = newest = node_new(GC_ROOT);
    }
    require(newest != NULL);
    newest = newest->next = node_new(newest);
    for (size_t i = 0; i < width; i++) {
        allocate(32, newest);
    }
    if (number * width >= 1000) {
        gc_link(GC_ROOT, oldest, oldest->next);
        oldest = oldest->next;
    }
}

HeapTest(flat_memory, a_queue_in_segments, "") {
    for (size_t width = 1; width <= 4096; width *= 8) {
        on_a_fresh_heap("");
        assert_at_most(level_of(pass_a_segment, 2000000 / width, width), 4 * MIB);
    }
}

enum { FIELDS_IN_CACHE = 100000 };

static void replace_a_record(size_t number, size_t fields) {
    static void **cache;
    static choices source;
    const size_t records = FIELDS_IN_CACHE / fields;
    if (number == 0) {
        cache = gc_calloc(records, sizeof *cache, GC_ROOT, NULL);
        source = choices_from_seed(fields);
    }
    require(cache != NULL);
    void *const record = allocate(16, NULL);
    for (size_t i = 0; i < fields; i++) {
        allocate(32, record);
    }
    void **const slot = &cache[number < records ? number : choose_below(&source, records)];
    gc_link(cache, *slot, record);
    *slot = record;
}

HeapTest(flat_memory, a_cache_of_wide_records, "") {
    for (size_t fields = 10; fields <= 10000; fields *= 10) {
        on_a_fresh_heap("");
        assert_at_most(level_of(replace_a_record, 30 * FIELDS_IN_CACHE / fields, fields), 12 * MIB);
    }
}

enum { ROWS = 500000 };
static void *rows[ROWS];

static void load_rows(void) {
    for (size_t i = 0; i < ROWS; i++) {
        rows[i] = allocate(16, GC_ROOT);
    }
    gc_collect();
    skip_the_last_calls();
}

static void keep_rows(size_t number, size_t count) {
    choices source = choices_from_seed(number);
    allocate(64, NULL);
    for (size_t i = 0; i < count; i++) {
        gc_keep(rows[choose_below(&source, ROWS)]);
        check_the_last_call();
    }
}

HeapTest(flat_memory, requests_that_keep_old_rows, "") {
    load_rows();
    const uint64_t loaded = last.committed_bytes;
    for (size_t count = 50; count <= 50000; count *= 10) {
        assert_at_most(level_of(keep_rows, 2000000 / count, count), loaded + 4 * MIB);
    }
}

/* Copy on write. Each copy replaces the last, and links rows that lie far apart. */
static void copy_a_table(size_t number, size_t links) {
    static void *table;
    if (number == 0) {
        table = gc_malloc(16, GC_ROOT, NULL);
        for (size_t i = 0; i < links; i++) {
            gc_link(table, NULL, rows[i * (ROWS / links)]);
        }
    }
    void *const copy = gc_clone(table, 16);
    skip_the_last_calls();
    gc_link(GC_ROOT, table, copy);
    check_the_last_call();
    table = copy;
}

HeapTest(flat_memory, copies_of_a_wide_table, "") {
    load_rows();
    const uint64_t loaded = last.committed_bytes;
    for (size_t links = 100; links <= 100000; links *= 10) {
        assert_at_most(level_of(copy_a_table, 4000000 / links, links), loaded + 4 * MIB);
    }
}

static void replace_a_large_cycle(size_t number, size_t size, size_t external) {
    static void *cycle;
    void *const next = gc_malloc(size, NULL, NULL);
    gc_set_external(next, external);
    skip_the_last_calls();
    gc_link(next, NULL, next);
    gc_link(GC_ROOT, number == 0 ? NULL : cycle, next);
    cycle = next;
}

/* At one slice for each allocation, a major of this heap would last for hundreds of MiB of garbage. */
HeapTest(flat_memory, large_cycles_beside_many_small_objects_keep_to_the_soft_limit, "soft_limit=128M") {
    list_new(GC_ROOT, 2000000);
    for (size_t size = MIB; size <= 16 * MIB; size *= 4) {
        for (size_t number = 0; number < 1000 * MIB / size; number++) {
            GC_SCOPE;
            const bool is_external = size == 4 * MIB;
            replace_a_large_cycle(number, is_external ? 16 : size, is_external ? size : 0);
            /* gc_set_external may mark, but not sweep. That takes about sixteen more allocations here. */
            assert_at_most(last.bytes + last.external_bytes,
                           is_external ? 128 * MIB + 16 * size : 160 * MIB + 4 * size);
        }
    }
}

static size_t committed_when_collected(void) {
    gc_collect();
    gc_trim();
    return gc_stats().committed_bytes;
}

HeapTest(flat_memory, a_parent_gives_back_the_room_of_links_that_it_lost, "") {
    enum { PARENTS = 2000, LINKS_LEFT = 4, STRIDE = 197 };
    load_rows();
    for (size_t most = 20; most <= 2000; most *= 10) {
        const size_t before = committed_when_collected();
        for (size_t i = 0; i < PARENTS; i++) {
            GC_SCOPE;
            void *const parent = gc_malloc(16, GC_ROOT, NULL);
            for (size_t link = 0; link < most; link++) {
                gc_link(parent, NULL, rows[i + link * STRIDE]);
            }
            for (size_t link = LINKS_LEFT; link < most; link++) {
                gc_link(parent, rows[i + link * STRIDE], NULL);
            }
        }
        assert_at_most(committed_when_collected(), before + PARENTS * 256);
    }
}
