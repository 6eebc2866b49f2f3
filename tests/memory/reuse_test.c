/* A busy heap uses its pages again without faults, and a quiet one gives them back. */
#include "model/choices.h"
#include "sweep.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

static size_t page_size(void) {
    return (size_t)getpagesize();
}

static void replace_buffers(size_t most, bool steps) {
    enum { SLOTS = 16 };
    void *slots[SLOTS] = {0};
    choices source = choices_from_seed(most);
    const size_t turns = most < 8 * MIB ? 20 + 800 * MIB / (most + 8 * KIB) : 150;
    size_t faults = 0;
    size_t written = 0;
    for (size_t turn = 0; turn < 2 * turns; turn++) {
        if (turn == turns) {
            faults = page_faults();
            written = 0;
        }
        gc_enter();
        const size_t size = most / 16 + choose_below(&source, most - most / 16);
        char *const fresh = gc_malloc(size, NULL, NULL);
        for (size_t at = 0; at < size; at += page_size()) {
            fresh[at] = 1;
        }
        written += size;
        void **const slot = &slots[choose_below(&source, SLOTS)];
        gc_link(GC_ROOT, *slot, fresh);
        *slot = fresh;
        gc_leave();
        if (steps) {
            step_until_idle();
        }
    }
    assert_at_most((page_faults() - faults) * page_size(), written / 10);
}

static void replace_without_steps(size_t most) {
    replace_buffers(most, false);
}

static void replace_with_steps(size_t most) {
    replace_buffers(most, true);
}

Test(reuse, of_buffers_that_are_replaced_at_random_takes_few_faults) {
    sweep_sizes("", 256, 64 * MIB, 4, replace_without_steps);
}

Test(reuse, takes_few_faults_in_an_event_loop_too) {
    sweep_sizes("", 64 * KIB, 16 * MIB, 4, replace_with_steps);
}

static void touch_little(size_t size) {
    for (size_t turn = 0; turn < 50; turn++) {
        GC_SCOPE;
        char *const object = gc_calloc(1, size, NULL, NULL);
        for (size_t earlier = 0; earlier <= turn; earlier++) {
            cr_assert(object[earlier * (size - 100) / 50] == 0);
        }
        memset(object + turn * (size - 100) / 50, 1, 100);
    }
    assert_at_most(gained_at_peak(), 3 * MIB);
}

Test(zeroed_objects, are_resident_only_where_they_are_touched) {
    sweep_sizes("", 16 * KIB, 1024 * MIB, 4, touch_little);
}

static void reuse_written_memory(size_t size) {
    for (size_t turn = 0; turn < 4; turn++) {
        gc_enter();
        written_object(size + turn % 2 * size / 3, NULL);
        gc_leave();
        gc_collect_minor();
        GC_SCOPE;
        const char *const object = gc_calloc(1, size + turn / 2 * size / 2, NULL, NULL);
        cr_assert(object[0] == 0 && memcmp(object, object + 1, size + turn / 2 * size / 2 - 1) == 0);
    }
}

Test(zeroed_objects, are_zeros_whatever_was_there_before) {
    sweep_sizes("", 16, 40 * MIB, 2.7, reuse_written_memory);
}

static void work_then_wait(size_t size) {
    enum { HEAPS = 12 };
    gc_heap *heaps[HEAPS];
    gc_heap *const own = gc_heap_current();
    for (size_t i = 0; i < HEAPS; i++) {
        gc_heap_use(heaps[i] = gc_heap_new("idle=1ms"));
        list_new(GC_ROOT, 100);
        gc_enter();
        for (size_t turn = 0, made = 0; made < 6 * MIB; turn++, made += size) {
            written_object(size + turn % 7 * size / 8, NULL);
        }
        gc_leave();
        for (int timeout = 0; timeout >= 0; timeout = gc_timeout()) {
            poll(NULL, 0, timeout);
            gc_step(1000);
        }
    }
    assert_at_most(gained_bytes() / HEAPS, MIB);
    for (size_t i = 0; i < HEAPS; i++) {
        gc_heap_free(heaps[i]);
    }
    gc_heap_use(own);
}

Test(quiet_heaps, keep_under_a_mebibyte_each) {
    sweep_sizes("", 16, 20 * MIB, 16, work_then_wait);
}

HeapTest(handles, that_come_and_go_alone_take_no_page_fault, "") {
    void *const object = node_new(GC_ROOT);
    const size_t faults = page_faults();
    for (size_t i = 0; i < 20000; i++) {
        gc_release(gc_hold(object, i % 2 ? "short" : "a label that is too long for the handle itself"));
        gc_step(0);
    }
    assert_at_most(page_faults() - faults, 50);
}

/* The heap keeps what it has had to take twice, but not once its live data has long been small. */
HeapTest(reuse, ends_when_spikes_have_passed, "idle=off") {
    for (size_t spike = (size_t)64 << 20; spike <= (size_t)1 << 30; spike *= 4) {
        for (int round = 0; round < 2; round++) {
            gc_enter();
            cr_assert_not_null(gc_malloc(spike, NULL, NULL));
            make_garbage(10000, 240);
            gc_leave();
            make_garbage(2000000, 240);
        }
        assert_at_most(gc_stats().committed_bytes, 32 << 20);
    }
}
