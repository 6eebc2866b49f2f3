#include "calls/call.h"
#include "rules.h"
#include "schedule/scheduler.h"

#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A field of the status of the thread named gengc, in that base. -1 if there is no such thread. */
static long long thread_status(const char *field, int base) {
    long long value = -1;
    glob_t found;
    require(glob("/proc/self/task/*/status", 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char text[4096] = "";
        FILE *const file = fopen(found.gl_pathv[i], "r");
        if (file && fread(text, 1, sizeof text - 1, file) > 0 && strstr(text, "Name:\tgengc\n")) {
            value = (long long)(strtoull(strstr(text, field) + strlen(field), NULL, base) & INT64_MAX);
        }
        if (file) {
            (void)fclose(file);
        }
    }
    globfree(&found);
    return value;
}

static bool thread_is_gone(void) {
    return thread_status("\nPid:", 10) == -1;
}

static bool blocks_signals(void) {
    const long long wanted = 1LL << (SIGTERM - 1) | 1LL << (SIGINT - 1) | 1LL << (SIGUSR1 - 1);
    return (thread_status("SigBlk:", 16) & wanted) == wanted;
}

static void the_option_starts_and_ends_one_thread(void) {
    gc_exit();
    gc_init();
    wait_until(thread_is_gone);
    require(gc_configure("background=on") == GC_OK && gc_get_option(GC_OPT_SHARED) == 1 && !thread_is_gone());
    require(blocks_signals());
    require(gc_configure("background=off") == GC_OK && gc_get_option(GC_OPT_SHARED) == 1);
    wait_until(thread_is_gone);
    gc_configure("background=on");
    gc_exit();
    wait_until(thread_is_gone);
}

/* Reading these is no call, so it wakes nothing and does no work. */
static gc_statistics exported(void) {
    return statistics_read_exported(current_heap()->statistics).totals;
}

static bool memory_is_back(void) {
    return exported().objects == 0 && exported().committed_bytes < (12 << 20);
}

static bool has_slept_for_long(void) {
    const long long before = thread_status("\nvoluntary_ctxt_switches:", 10);
    usleep(150000);
    return thread_status("\nvoluntary_ctxt_switches:", 10) == before;
}

static gc_handle *make_spike(bool is_cycle) {
    GC_SCOPE;
    pair *const first = gc_new(pair);
    gc_store(first, right, is_cycle ? first : NULL);
    pair *last = first;
    for (size_t i = 0; i < 24000; i++) {
        last = last->left = gc_calloc(1, 1000, last, NULL);
    }
    return gc_hold(first, NULL);
}

static void memory_goes_back_with_no_call(void) {
    gc_configure("background=on,idle=20ms");
    for (int is_cycle = 0; is_cycle < 2; is_cycle++) {
        gc_handle *const spike = make_spike(is_cycle);
        wait_until(has_slept_for_long);
        require(exported().objects > 24000);
        gc_release(spike);
        wait_until(memory_is_back);
    }
    wait_until(has_slept_for_long);
}

static bool is_resident(void *page) {
    unsigned char state = 0;
    require(mincore(page, 1, &state) == 0);
    return state & 1;
}

/* Linux before 5.14 does not, and neither does qemu. */
static bool system_can_populate(void) {
    void *const probe = system_map(BLOCK_SIZE, BLOCK_SIZE);
    system_populate(probe, BLOCK_SIZE);
    const bool can = is_resident(probe);
    system_unmap(probe, BLOCK_SIZE);
    return can;
}

/* Whether the pages that the heap would take next are in memory already. */
static bool next_pages_are_resident(void) {
    LOCK_IF_SHARED;
    pages_state *const pages = &current_heap()->graph.space.pages;
    if (runs_spare(&pages->runs) < MIB) {
        return false;
    }
    const extent next = pages_take(pages, (page_request){.size = MIB / 2, .alignment = BLOCK_SIZE});
    const bool is_ready = is_resident((char *)next.address + next.capacity - BLOCK_SIZE);
    pages_give(pages, next);
    return is_ready;
}

static void grow_by_12_mb(void) {
    for (size_t i = 0; i < 12000; i++) {
        gc_malloc(1000, GC_ROOT, NULL);
    }
}

/* A second thread would take the place of the first one's pages, which nothing could give back then. */
static void only_one_thread_at_a_time_takes_pages_ahead(void) {
    grow_by_12_mb();
    LOCK_IF_SHARED;
    gc_heap *const heap = current_heap();
    retention_state *const retention = &heap->scheduler->retention;
    require(retention_wants_pages_ahead(retention, heap) &&
            retention_take_pages_ahead(retention, heap).address);
    require(!retention_wants_pages_ahead(retention, heap));
    retention_give_pages_ahead(retention, heap);
}

static void no_pages_are_taken_ahead_near_a_limit(void) {
    grow_by_12_mb();
    static const char *const limits[] = {"soft_limit=24M", "soft_limit=off,hard_limit=24M"};
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        gc_configure(limits[i]);
        LOCK_IF_SHARED;
        require(!retention_wants_pages_ahead(&current_heap()->scheduler->retention, current_heap()));
    }
}

static void no_pages_are_taken_ahead_for_buffers(void) {
    grow_by_12_mb();
    LOCK_IF_SHARED;
    gc_heap *const heap = current_heap();
    retention_state *const retention = &heap->scheduler->retention;
    require(retention_take_pages_ahead(retention, heap).address != NULL);
    retention_give_pages_ahead(retention, heap);
    for (size_t i = 0; i < 100; i++) {
        gc_malloc(100 * KIB, GC_ROOT, NULL);
        require(!retention_wants_pages_ahead(retention, heap));
    }
}

/* Nothing is freed, so all spare memory is the work of the library's thread. */
static void a_growing_heap_finds_its_pages_ready(void) {
    gc_configure("background=on,huge_pages=off,major=1G");
    grow_by_12_mb();
    if (system_can_populate()) {
        wait_until(next_pages_are_resident);
    }
}

static pthread_t finalizer_thread;

static void note_thread(void *object) {
    (void)object;
    finalizer_thread = pthread_self();
}

static bool finalizer_waits(void) {
    return exported().pending_finalizers == 1;
}

static void the_thread_runs_no_finalizer_and_no_handler(void) {
    gc_configure("background=on");
    pair *const parent = gc_new(pair);
    parent->left = gc_new(pair);
    gc_enter();
    gc_exchange(parent, &parent->left, NULL);
    gc_malloc(1, NULL, note_thread);
    gc_leave();
    wait_until(finalizer_waits);
    wait_until(has_slept_for_long);
    make_garbage(1);
    require(pthread_equal(finalizer_thread, pthread_self()));
    require_error(GC_ERR_LINK);
}

const rule background_rules[] = {
    RULE(the_option_starts_and_ends_one_thread),       RULE(memory_goes_back_with_no_call),
    RULE(only_one_thread_at_a_time_takes_pages_ahead), RULE(a_growing_heap_finds_its_pages_ready),
    RULE(no_pages_are_taken_ahead_near_a_limit),       RULE(no_pages_are_taken_ahead_for_buffers),
    RULE(the_thread_runs_no_finalizer_and_no_handler), {0}};
