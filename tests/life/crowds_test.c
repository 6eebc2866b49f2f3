/* Many threads on one heap keep to its bounds, whichever of them makes the garbage or has to deal with it. */
#include "support/heap_test.h"
#include "support/require.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { THREADS_MAX = 64 };

static void (*serve)(size_t index);
static atomic_size_t joined;
static atomic_size_t failures;
static pthread_barrier_t all;

static void *join_and_serve(void *heap) {
    gc_heap_use(heap);
    serve(joined++);
    pthread_barrier_wait(&all);
    return NULL;
}

/* Returns by how much the peak of RSS has risen. */
static size_t run_threads(size_t count, void (*each)(size_t index)) {
    pthread_t threads[THREADS_MAX];
    serve = each;
    joined = 0;
    forget_peak();
    const size_t before = resident_bytes();
    require(pthread_barrier_init(&all, NULL, (unsigned)count) == 0);
    for (size_t i = 0; i < count; i++) {
        require(pthread_create(&threads[i], NULL, join_and_serve, gc_heap_current()) == 0);
    }
    for (size_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
    return peak_resident_bytes() - before;
}

static void *written(size_t size, gc_finalizer finalizer) {
    void *const object = gc_malloc(size, NULL, finalizer);
    return object ? memset(object, 1, size) : NULL;
}

static void **mailbox;
static sem_t is_full;
static sem_t is_empty;

static void pass_frames(size_t index) {
    for (int i = 0; i < 40; i++) {
        sem_wait(index == 0 ? &is_empty : &is_full);
        if (index == 0) {
            *mailbox = memset(gc_malloc(24 * MIB, mailbox, NULL), 1, 24 * MIB);
        } else {
            GC_SCOPE;
            gc_assign(mailbox, NULL);
        }
        sem_post(index == 0 ? &is_full : &is_empty);
    }
}

HeapTest(crowds, a_consumer_that_allocates_nothing_keeps_no_garbage, "shared=on") {
    mailbox = gc_calloc(1, sizeof *mailbox, GC_ROOT, NULL);
    sem_init(&is_full, 0, 0);
    sem_init(&is_empty, 0, 1);
    assert_at_most(run_threads(2, pass_frames), 24 * MIB * 11 / 4 + 12 * MIB);
}

/* The other thread is active but late, so no epoch ends by itself in time. */
static void replace_frames(size_t index) {
    for (int i = 0; i < 20; i++) {
        gc_enter();
        if (index == 0) {
            gc_assign(mailbox, gc_malloc(24 * MIB, NULL, NULL));
            failures += gc_stats().objects > 3;
        }
        gc_leave();
        pthread_barrier_wait(&all);
    }
}

HeapTest(crowds, a_huge_object_takes_the_place_of_the_one_just_dropped, "shared=on") {
    mailbox = gc_calloc(1, sizeof *mailbox, GC_ROOT, NULL);
    run_threads(2, replace_frames);
    assert_equal(failures, 0);
}

static _Thread_local size_t closed_here;

static void close_slowly(void *object) {
    (void)object;
    usleep(100);
    closed_here++;
}

static void make_slow_finalizers(size_t index) {
    (void)index;
    for (int i = 0; i < 3000; i++) {
        closed_here = 0;
        gc_enter();
        written(8 * KIB, close_slowly);
        gc_leave();
        failures += closed_here > 600;
    }
}

HeapTest(crowds, slow_finalizers_slow_those_that_make_them, "shared=on") {
    assert_at_most(run_threads(3, make_slow_finalizers), 12 * MIB);
    assert_equal(failures, 0);
}

static size_t closed;

static void count_closed(void *object) {
    (void)object;
    closed++;
}

static void end_ten_requests(size_t index) {
    (void)index;
    for (size_t request = 0; request < 10; request++) {
        const size_t before = closed;
        gc_enter();
        gc_leave();
        failures += closed - before > 512;
    }
}

HeapTest(crowds, what_dies_at_once_does_not_fall_to_one_request, "shared=on") {
    for (size_t round = 1; round <= 2; round++) {
        gc_configure("finalizers=manual");
        for (size_t i = 0; i < 3000; i++) {
            (round == 1 ? gc_set_destructor : gc_set_finalizer)(written(16, NULL), count_closed);
        }
        gc_scope_clear();
        gc_collect();
        gc_configure("finalizers=auto");
        run_threads(1, end_ten_requests);
        assert_equal(failures, 0);
        assert_within(closed, 3000 * (round - 1) + 512, 3000 * round);
        gc_run_finalizers(0);
        assert_equal(closed, 3000 * round);
    }
}

static void finalize_and_try_again(size_t index) {
    (void)index;
    for (int i = 0; i < 500; i++) {
        GC_SCOPE;
        if (!gc_malloc(MIB, NULL, close_slowly)) {
            gc_run_finalizers(0);
            failures += !gc_malloc(MIB, NULL, close_slowly);
        }
    }
}

HeapTest(crowds, finalizable_garbage_causes_no_second_refusal, "shared=on,hard_limit=32M") {
    run_threads(2, finalize_and_try_again);
    assert_equal(failures, 0);
    claim_errors(GC_ERR_NO_MEMORY);
}

static void close_after_a_while(void *object) {
    (void)object;
    sem_post(&is_full);
    usleep(10000);
}

static void finalize_or_be_refused(size_t index) {
    if (index == 0) {
        gc_run_finalizers(0);
        return;
    }
    sem_wait(&is_full);
    if (!gc_malloc(20 * MIB, NULL, NULL)) {
        gc_run_finalizers(0);
        failures += !gc_malloc(20 * MIB, NULL, NULL);
    }
}

HeapTest(crowds, a_refused_thread_waits_for_the_finalizers_of_another,
         "shared=on,hard_limit=32M,finalizers=manual") {
    sem_init(&is_full, 0, 0);
    gc_malloc(20 * MIB, NULL, close_after_a_while);
    gc_scope_clear();
    gc_collect();
    run_threads(2, finalize_or_be_refused);
    assert_equal(failures, 0);
    claim_errors(GC_ERR_NO_MEMORY);
}

static void block_until_told(void *object) {
    (void)object;
    sem_post(&is_full);
    sem_wait(&is_empty);
}

static void block_or_go_on(size_t index) {
    if (index == 0) {
        gc_malloc(16, NULL, block_until_told);
        gc_scope_clear();
        gc_collect();
        return;
    }
    sem_wait(&is_full);
    for (int i = 0; i < 30000; i++) {
        GC_SCOPE;
        gc_malloc(16, NULL, count_finalized);
    }
    failures += finalized_count;
    sem_post(&is_empty);
}

HeapTest(crowds, a_finalizer_that_blocks_stops_no_other_thread, "shared=on") {
    sem_init(&is_full, 0, 0);
    sem_init(&is_empty, 0, 0);
    run_threads(2, block_or_go_on);
    assert_equal(failures, 0);
    assert_at_least(gc_run_finalizers(0), 1);
}

HeapTest(crowds, polling_takes_no_lock_while_nothing_waits, "shared=on,finalizers=manual,soft_limit=64M") {
    for (size_t round = 1; round <= 2; round++) {
        const uint64_t locks = gc_stats().locks;
        for (int i = 0; i < 1000; i++) {
            cr_assert(gc_run_finalizers(0) == 0 && gc_room() > 0);
        }
        assert_equal(gc_stats().locks, locks + 1);
        gc_malloc(16, NULL, count_finalized);
        gc_scope_clear();
        gc_collect();
        assert_equal(gc_run_finalizers(0), 1);
    }
}

static size_t owned;

static void disown(void *object) {
    (void)object;
    owned--;
}

HeapTest(crowds, external_bytes_do_not_run_away_from_the_background, "background=on") {
    void **const images = gc_calloc(16, sizeof *images, GC_ROOT, NULL);
    for (size_t i = 0; i < 10000; i++) {
        GC_SCOPE;
        void *const image = gc_malloc(16, NULL, NULL);
        gc_set_destructor(image, disown);
        gc_set_external(image, 900 * KIB);
        gc_assign(&images[i % 16], image);
        assert_at_most(++owned, 64);
    }
}

static void sleep_between_requests(size_t index) {
    for (size_t request = 0; request < 100; request++) {
        gc_enter();
        for (size_t i = 0; i < 30; i++) {
            written(16 + (index + request * 30 + i) * 2654435761U % (16U << i % 9), NULL);
        }
        gc_leave();
        usleep(2000);
    }
}

HeapTest(crowds, a_thread_that_allocates_little_takes_half_a_megabyte, "shared=on") {
    assert_at_most(run_threads(64, sleep_between_requests), 64 * MIB / 2);
}

HeapTest(crowds, under_a_limit_it_takes_less, "shared=on,soft_limit=8M") {
    assert_at_most(run_threads(64, sleep_between_requests), 12 * MIB);
}

enum { LIMIT = 64 << 20, SLOTS = 1 << 17 };

static struct {
    pthread_mutex_t lock;
    size_t most_size;
    void **ring;
    size_t oldest;
    size_t newest;
    size_t bytes;
    size_t least_bytes; /* when the handler was told */
    atomic_size_t inserted;
} cache = {.lock = PTHREAD_MUTEX_INITIALIZER, .least_bytes = SIZE_MAX};

static void drop_excess(size_t excess, void *unused) {
    (void)unused;
    pthread_mutex_lock(&cache.lock);
    cache.least_bytes = cache.bytes < cache.least_bytes ? cache.bytes : cache.least_bytes;
    for (const size_t before = cache.bytes; before - cache.bytes < excess && cache.oldest < cache.newest;) {
        cache.bytes -= gc_size(cache.ring[cache.oldest % SLOTS]);
        gc_assign(&cache.ring[cache.oldest % SLOTS], NULL);
        cache.oldest++;
    }
    pthread_mutex_unlock(&cache.lock);
}

static void fill_cache(size_t index) {
    for (size_t i = index; cache.inserted < (size_t)6 * LIMIT; i++) {
        GC_SCOPE;
        void *const value = written(20 + i * 2654435761U % cache.most_size, NULL);
        require(value != NULL);
        cache.inserted += gc_size(value);
        pthread_mutex_lock(&cache.lock);
        cache.bytes += gc_size(value);
        gc_assign(&cache.ring[cache.newest % SLOTS], value);
        cache.newest++;
        pthread_mutex_unlock(&cache.lock);
    }
}

static void assert_cache_keeps_its_bounds(size_t threads, size_t most_size) {
    cache.most_size = most_size;
    cache.ring = gc_calloc(SLOTS, sizeof *cache.ring, GC_ROOT, NULL);
    gc_on_pressure(drop_excess, NULL);
    assert_at_most(run_threads(threads, fill_cache), (size_t)LIMIT * 115 / 100);
    assert_within(cache.least_bytes, (size_t)LIMIT * 65 / 100, LIMIT);
    assert_at_least(gc_stats().lock_wait_ns, 1);
}

HeapTest(crowds, many_threads_do_not_empty_a_cache, "shared=on,soft_limit=64M,hard_limit=77M") {
    assert_cache_keeps_its_bounds(32, 2000);
}

HeapTest(crowds, writers_do_not_outrun_eviction, "shared=on,soft_limit=64M,hard_limit=77M") {
    assert_cache_keeps_its_bounds(8, 8000);
}

static void replace_in_turn(size_t index) {
    for (int i = 0; i < 300; i++) {
        gc_enter();
        gc_assign(&mailbox[index], written(4 * KIB, NULL));
        gc_leave();
        pthread_barrier_wait(&all);
    }
    failures += gc_stats().committed_bytes > 8 * MIB * 115 / 100;
}

HeapTest(crowds, so_does_the_garbage_that_waits_for_an_epoch, "shared=on,soft_limit=8M") {
    mailbox = gc_calloc(THREADS_MAX, sizeof *mailbox, GC_ROOT, NULL);
    gc_malloc(5 * MIB, GC_ROOT, NULL);
    run_threads(THREADS_MAX, replace_in_turn);
    assert_equal(failures, 0);
}
