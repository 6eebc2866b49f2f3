/* Buffers and destructors take the lock only now and then, and what a thread keeps for that stays small.
 * Under a sanitizer every allocation takes it, and nothing is kept. */
#include "calls/call.h"
#include "rules.h"

enum { CALLS = 20000, BUFFER_MAX = 256 << 10, STOCK_MAX = 2 << 20 };

static const run_stock_state *own_stock(void) {
    return &current_thread->mutator.nursery.stock;
}

static void require_few_locks(uint64_t before, uint64_t most) {
    const uint64_t taken = gc_stats().locks - before;
    printf("  %d locks, of at most %d\n", (int)taken, (int)most);
    require(taken <= most || poison_is_watched());
}

/* The second buffer would overwrite the first if they had the same run. */
static void use_two_buffers(size_t size) {
    GC_SCOPE;
    char *const first = gc_malloc(size, NULL, NULL);
    first[0] = first[size - 1] = 1;
    char *const second = gc_calloc(1, size, NULL, NULL);
    const size_t last = gc_size(second) - 1;
    require(last >= size - 1 && last < size + size / 4 + 2 * PAGE_BYTES);
    require(second[0] == 0 && second[last] == 0 && first[0] == 1 && first[size - 1] == 1);
    second[0] = second[last] = 2;
}

static void use_buffers(size_t size, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        use_two_buffers(size);
    }
}

/* A thread takes a turn for each 4 MiB of buffers, whatever their size. */
static void buffers_that_die_young_rarely_take_the_lock(void) {
    for (size_t size = 16 << 10; size <= BUFFER_MAX; size *= 2) {
        const uint64_t before = gc_stats().locks;
        use_buffers(size, CALLS);
        require_few_locks(before, CALLS * size / (2 * MIB));
    }
    require(objects_after_collection() == 0 && gc_stats().bytes == 0);
}

static void use_mixed_buffers(size_t index) {
    uint64_t random = index + 1;
    for (size_t i = 0; i < CALLS; i++) {
        GC_SCOPE;
        random = random * 6364136223846793005U + 1442695040888963407U;
        *(char *)gc_malloc((12 << 10) + (random >> 33) % (116 << 10), NULL, NULL) = 1;
    }
}

static void buffers_of_mixed_sizes_rarely_take_the_lock(void) {
    crowd_run(2, use_mixed_buffers);
    require_few_locks(0, 2 * CALLS / 10);
}

static void buffers_that_survive_are_replaced_together(void) {
    pair *const owner = gc_calloc(1, sizeof *owner, GC_ROOT, NULL);
    for (size_t i = 0; i < CALLS; i++) {
        GC_SCOPE;
        gc_store(owner, left, gc_malloc(16 << 10, NULL, NULL));
    }
    require_few_locks(0, CALLS / 8);
}

/* A large heap lets the young generation take more buffers, and the stock has to have room for those. */
static void buffers_in_a_large_heap_rarely_take_the_lock(void) {
    gc_malloc(256 * MIB, GC_ROOT, NULL);
    gc_collect();
    const uint64_t before = gc_stats().locks;
    use_buffers(64 << 10, CALLS);
    require_few_locks(before, CALLS / 50);
}

static void a_stock_follows_the_sizes_in_use(void) {
    for (size_t size = BUFFER_MAX; size > 64 << 10; size -= PAGE_BYTES) {
        use_buffers(size, 64);
    }
    const uint64_t before = gc_stats().locks;
    use_buffers(16 << 10, CALLS);
    require_few_locks(before, CALLS / 100);
    require(run_stock_bytes(own_stock()) <= STOCK_MAX);
}

static void an_unused_stock_drains(void) {
    use_buffers(64 << 10, 200);
    make_garbage(32 * MIB / (sizeof(node) + sizeof(pair)));
    require(run_stock_bytes(own_stock()) == 0);
}

static void a_large_minor_does_not_fill_the_stock(void) {
    use_buffers(64 << 10, 200);
    require(gc_configure("auto=off") == GC_OK);
    use_buffers(64 << 10, 500);
    gc_collect_minor();
    require(run_stock_bytes(own_stock()) <= 2 * (size_t)STOCK_MAX);
}

static void a_stock_shrinks_near_a_limit(void) {
    use_buffers(64 << 10, 200);
    require(gc_configure("soft_limit=2MiB") == GC_OK);
    use_buffers(64 << 10, 200);
    for (size_t size = 16 << 10; size <= BUFFER_MAX; size += size / 2) {
        use_buffers(size, 200);
        require(run_stock_bytes(own_stock()) <= 256 << 10);
    }
}

static void stress_leaves_nothing_in_stock(void) {
    use_buffers(64 << 10, 200);
    require(gc_configure("stress=on") == GC_OK);
    use_buffers(64 << 10, 200);
    require(!own_stock()->runs);
}

static const run_stock_state *stock_of_helper;

static void use_buffers_and_sleep(size_t index) {
    (void)index;
    use_buffers(64 << 10, 200);
    stock_of_helper = own_stock();
    sem_post(&to_main);
    sem_wait(&to_helper);
}

static void a_parked_thread_keeps_no_runs(void) {
    helper sleeper;
    helper_start(&sleeper, use_buffers_and_sleep, 0);
    sem_wait(&to_main);
    require(stock_of_helper->runs || poison_is_watched());
    gc_collect();
    require(!stock_of_helper->runs);
    sem_post(&to_helper);
    helper_join(&sleeper);
}

/* A mapping that gc_realloc has left may have been cut down to the length of a run. */
static void a_stock_takes_no_mapping(void) {
    use_buffers(64 << 10, 200);
    GC_SCOPE;
    void *const mapped = gc_malloc(8 * MIB, NULL, NULL);
    require(!run_stock_give(&current_thread->mutator.nursery.stock, (extent){mapped, 64 << 10}));
}

static _Atomic size_t destroyed;

static void count_destroyed(void *object) {
    (void)object;
    destroyed++;
}

static void arm_garbage(size_t count) {
    for (size_t i = 0; i < count; i++) {
        GC_SCOPE;
        require(gc_set_destructor(gc_new(pair), count_destroyed) == GC_OK);
    }
}

static void arm_many(size_t index) {
    (void)index;
    arm_garbage(CALLS);
}

/* They are too few to close an epoch. */
static void a_few_dozen_destructors_bring_a_minor(void) {
    destroyed = 0;
    arm_garbage(48);
    require(destroyed > 0);
}

static void arming_destructors_rarely_takes_the_lock(void) {
    destroyed = 0;
    arm_many(0);
    require_few_locks(0, CALLS / 4);
    require(destroyed >= CALLS - 128);
    crowd_run(2, arm_many);
    require(objects_after_collection() == 0 && destroyed == 3 * (size_t)CALLS);
}

static void making_in_a_slot_rarely_takes_the_lock(void) {
    static const gc_slot_type type = {.alignment = 8, .destructor = count_destroyed, .runs_destructors = 1};
    destroyed = 0;
    for (size_t i = 0; i < CALLS; i++) {
        gc_slot slot = {0};
        require(gc_slot_new(&slot, sizeof(pair), &type) != NULL);
        gc_slot_clear(&slot);
    }
    require_few_locks(0, CALLS / 50);
    require(objects_after_collection() == 0 && destroyed == CALLS);
}

/* Only the lock's holder may change an old node. */
static void arming_an_old_object_takes_the_lock(void) {
    GC_SCOPE;
    pair *const first = gc_new(pair);
    pair *const second = gc_new(pair);
    gc_set_destructor(first, count_destroyed);
    gc_collect_minor();
    const uint64_t before = gc_stats().locks;
    gc_set_destructor(second, count_destroyed);
    require(gc_stats().locks == before + 2);
}

/* Each is old when it dies, and they are too small to bring a major by their bytes. */
static void leave_armed_cycles(size_t index) {
    (void)index;
    GC_SCOPE;
    for (size_t i = 0; i < 20; i++) {
        pair *const ring = gc_new(pair);
        gc_set_destructor(ring, count_destroyed);
        gc_store(ring, left, gc_new(pair));
        gc_store(ring->left, left, ring);
    }
    gc_collect_minor();
}

static void destructors_of_threads_that_end_bring_a_major(void) {
    destroyed = 0;
    for (size_t i = 0; i < 200; i++) {
        crowd_run(1, leave_armed_cycles);
    }
    require(destroyed >= 2000);
}

const rule lock_rules[] = {RULE(buffers_that_die_young_rarely_take_the_lock),
                           RULE(buffers_of_mixed_sizes_rarely_take_the_lock),
                           RULE(buffers_that_survive_are_replaced_together),
                           RULE(buffers_in_a_large_heap_rarely_take_the_lock),
                           RULE(a_stock_follows_the_sizes_in_use),
                           RULE(an_unused_stock_drains),
                           RULE(a_large_minor_does_not_fill_the_stock),
                           RULE(a_stock_shrinks_near_a_limit),
                           RULE(stress_leaves_nothing_in_stock),
                           RULE(a_parked_thread_keeps_no_runs),
                           RULE(a_stock_takes_no_mapping),
                           RULE(a_few_dozen_destructors_bring_a_minor),
                           RULE(arming_destructors_rarely_takes_the_lock),
                           RULE(arming_an_old_object_takes_the_lock),
                           RULE(making_in_a_slot_rarely_takes_the_lock),
                           RULE(destructors_of_threads_that_end_bring_a_major),
                           {0}};
