/* A heap as one part of a process: under a limit on address space, with locked memory, and with huge pages.
 */
#include "support/require.h"
#include "sweep.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

static void limit_address_space(size_t bytes) {
    struct rlimit limit;
    require(getrlimit(RLIMIT_AS, &limit) == 0);
    limit.rlim_cur = bytes;
    require(setrlimit(RLIMIT_AS, &limit) == 0);
}

Test(address_space, goes_back_when_a_heap_ends) {
    const size_t before = address_space_bytes();
    limit_address_space(before + 300 * MIB);
    for (size_t job = 0, size = 200; job < 12; job++, size *= 3) {
        cr_assert(gc_init() == GC_OK);
        void *tail = GC_ROOT;
        for (size_t made = 0; made < 200 * MIB; made += gc_size(tail) + 16) {
            tail = gc_malloc(size, tail, NULL);
            cr_assert(tail != NULL, "job %zu has only %zu MiB of objects of %zu bytes", job, made / MIB,
                      size);
        }
        gc_exit();
        assert_at_most(address_space_bytes(), before + 24 * MIB);
        void *volatile const hosts = malloc(250 * MIB);
        cr_assert(hosts != NULL);
        free(hosts);
    }
}

static size_t room_left;

static void *start_without_room(void *unused) {
    limit_address_space(address_space_bytes() + room_left);
    const gc_error outcome = gc_init();
    require(outcome == GC_ERR_NO_MEMORY || (outcome == GC_OK && room_left > 4 * MIB));
    require((outcome == GC_OK) == (gc_heap_current() != NULL));
    return unused;
}

static void start_thread_without_room(void) {
    pthread_t thread;
    require(pthread_create(&thread, NULL, start_without_room, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

Test(address_space, that_is_used_up_refuses_a_new_threads_heap) {
    for (size_t heaps = 0; heaps < 2; heaps++) {
        for (room_left = 0; room_left < 24 * MIB; room_left += 256 * KIB) {
            cr_assert(succeeds_in_child(start_thread_without_room), "with %zu KiB left", room_left / KIB);
        }
        gc_heap_new(NULL);
    }
}

static void trim_locked_memory(size_t size) {
    const size_t committed_at_start = gc_stats().committed_bytes;
    const size_t step = 16 * MIB / size + 1;
    gc_enter();
    for (size_t made = 0; made * size < 48 * MIB; made++) {
        written_object(size, made % step == 1 ? GC_ROOT : NULL);
    }
    gc_leave();
    gc_collect();
    const size_t before = gained_bytes();
    const size_t returned = gc_trim();
    assert_within(before + MIB - gained_bytes(), returned, returned + 2 * MIB);
    /* jemalloc's own tables are locked too. They grow by megabytes when a chunk lies in a new GiB of
     * addresses. */
    assert_within(gained_bytes() + committed_at_start + MIB, gc_stats().committed_bytes,
                  gc_stats().committed_bytes + 10 * MIB);
    step_until_idle();
}

Test(locked_memory, is_counted_for_as_long_as_it_is_resident) {
    struct rlimit limit;
    cr_assert(getrlimit(RLIMIT_MEMLOCK, &limit) == 0);
    if (mlockall(MCL_FUTURE) != 0 ||
        mmap(NULL, 128 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) {
        munlockall();
        cr_skip_test("this user may lock only %zu bytes", (size_t)limit.rlim_cur);
    }
    sweep_sizes("", 100, 20 * MIB, 20, trim_locked_memory);
}

/* Whether the kernel has been asked for huge pages at this address. */
static bool wants_huge_pages(const void *address) {
    FILE *const maps = fopen("/proc/self/smaps", "r");
    cr_assert(maps != NULL);
    char line[512];
    bool is_inside = false;
    while (fgets(line, sizeof line, maps) && !(is_inside && strncmp(line, "VmFlags:", 8) == 0)) {
        char *rest = NULL;
        const uintptr_t start = strtoull(line, &rest, 16);
        is_inside = *rest == '-'
                        ? start <= (uintptr_t)address && (uintptr_t)address < strtoull(rest + 1, NULL, 16)
                        : is_inside;
    }
    cr_assert(fclose(maps) == 0 && is_inside);
    return strstr(line, " hg") != NULL;
}

static void turn_huge_pages_on_and_off(size_t size) {
    const void *const earlier = written_object(size, GC_ROOT);
    cr_assert(!wants_huge_pages(earlier) && gc_get_option(GC_OPT_HUGE_PAGES) == 0);
    assert_equal(gc_configure("Huge-Pages=ON"), GC_OK);
    const void *later = NULL;
    for (size_t made = 0; made < 8 * MIB; made += size) {
        later = written_object(size, NULL);
    }
    cr_assert(wants_huge_pages(earlier) && wants_huge_pages(later));
    assert_equal(gc_set_option(GC_OPT_HUGE_PAGES, 0), GC_OK);
    cr_assert(!wants_huge_pages(earlier) && !wants_huge_pages(later));
}

Test(huge_pages, are_asked_for_only_while_the_option_is_on) {
    FILE *const setting = fopen("/sys/kernel/mm/transparent_hugepage/enabled", "r");
    if (setting == NULL) {
        cr_skip_test("this kernel has no transparent huge pages");
    }
    cr_assert(fclose(setting) == 0);
    sweep_sizes("", 100, 20 * MIB, 50, turn_huge_pages_on_and_off);
}
