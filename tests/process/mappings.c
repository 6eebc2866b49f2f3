/* The mappings of large objects, beside a program that maps memory too. madvise, mlock and mprotect on part
 * of one split it, which mremap then refuses. */
#include "cases.h"
#include "support/process.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define WAYS "madvise", "mlock", "mprotect"

enum { ROUNDS = 40, MARK = 0x5a };
static const size_t size = 8 * MIB;
/* What a few rounds need. A mapping that leaked in each would be several times this. */
static const size_t room = 128 * MIB;

static void split(const char *way, char *page) {
    const size_t page_size = (size_t)getpagesize();
    if (strcmp(way, "madvise") == 0) {
        require(madvise(page, page_size, MADV_DONTDUMP) == 0);
    } else if (strcmp(way, "mlock") == 0) {
        require(mlock(page, page_size) == 0);
    } else {
        require(mprotect(page, page_size, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    }
}

static char *new_split_object(const char *way) {
    char *const object = gc_aligned_alloc((size_t)getpagesize(), size, NULL, NULL);
    require(object != NULL);
    object[0] = object[size / 2] = object[size - 1] = MARK;
    split(way, object + size / 2);
    return object;
}

static void grow(const char *way) {
    GC_SCOPE;
    char *const grown = gc_realloc(new_split_object(way), 2 * size, NULL);
    require(grown && grown[0] == MARK && grown[size / 2] == MARK && grown[size - 1] == MARK);
    grown[2 * size - 1] = MARK;
}

/* The free mapping is the best that there is for the larger object, but has to grow. */
static void reuse(const char *way) {
    gc_enter();
    new_split_object(way);
    gc_leave();
    gc_collect_minor();
    GC_SCOPE;
    const char *const larger = gc_calloc(2, size, NULL, NULL);
    require(larger != NULL);
    for (size_t offset = 0; offset < 2 * size; offset += size / 2) {
        require(larger[offset] == 0 && larger[offset + size / 2 - 1] == 0);
    }
}

static void repeat(void (*round)(const char *way), const char *way) {
    const size_t before = address_space_bytes();
    require(gc_init() == GC_OK);
    for (int i = 0; i < ROUNDS; i++) {
        round(way);
        gc_collect();
        /* Every other round starts with no free mapping. */
        if (i % 2) {
            gc_trim();
        }
    }
    exit_heap();
    require(address_space_bytes() < before + room / 2);
}

CASE(split_mapping_grows_without_a_leak, WAYS) {
    repeat(grow, variant);
}

CASE(split_mapping_is_reused_without_a_leak, WAYS) {
    repeat(reuse, variant);
}

CASE(split_mapping_never_runs_out_of_address_space, WAYS) {
    const rlim_t limit = address_space_bytes() + room;
    require(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) == 0);
    repeat(grow, variant);
    repeat(reuse, variant);
}

static atomic_bool is_trying;

static void *try_to_take(void *address) {
    void *taken = MAP_FAILED;
    for (is_trying = true; is_trying && taken == MAP_FAILED;) {
        taken = mmap(address, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    }
    return taken;
}

/* The field still has the old address when it is assigned, so no other thread may get that in between. */
CASE(moved_mapping_keeps_its_old_addresses_from_other_threads, "") {
    static char *field;
    require(gc_init() == GC_OK);
    for (int round = 0; round < ROUNDS; round++) {
        gc_enter();
        gc_assign(&field, gc_aligned_alloc((size_t)getpagesize(), 2 * size, NULL, NULL));
        const pthread_t thread = start_thread(try_to_take, field);
        while (!is_trying) {
            sched_yield();
        }
        gc_assign(&field, gc_realloc(field, 8 * size, NULL));
        is_trying = false;
        require(join_thread(thread) == MAP_FAILED);
        gc_assign(&field, NULL);
        gc_leave();
        gc_collect();
        gc_trim();
        require(gc_stats().objects == 0);
    }
    exit_heap();
}
