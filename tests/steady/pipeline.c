/* Producers pass items through a queue to consumers, which allocate nothing, beside threads that sleep
 * between small requests. Memory has to stay within what docs/limits.md promises, and no request may be left
 * with the finalizers of all the others. */
#include "prices.h"
#include "run.h"
#include "support/process.h"
#include "support/require.h"
#include "workers.h"

#include <pthread.h>
#include <unistd.h>

enum { PHASES = 3, ITEMS_MAX = 60000, SLEEPY_REQUESTS_MIN = 20 };

static struct {
    size_t producers;
    size_t consumers;
    size_t sleepy;
    bool sleepy_begin_busy;
    item_kind kind;
    size_t sizes[PHASES];
    size_t capacity;
    size_t item_count;
    size_t rows;
} plan;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_room;
    pthread_cond_t has_item;
    void **slots;
    size_t head;
    size_t tail;
    atomic_size_t started;
    atomic_size_t ended;
    atomic_size_t reachable;
    atomic_size_t most_reachable;
    atomic_size_t most_dead_open;
} queue = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, .slots = NULL};

static size_t price_of(const void *item) {
    return item_bytes(item) + MOVED_PRICE + LINK_PRICE +
           (plan.kind == FINALIZED ? FINALIZER_PRICE : NOTE_PRICE);
}

static void produce(choices *source) {
    for (size_t number; (number = queue.started++) < plan.item_count;) {
        const size_t size = plan.sizes[number * PHASES / plan.item_count];
        gc_enter();
        void *const item = item_new(plan.kind, size - choose_below(source, size / 2 + 1));
        const size_t price = price_of(item);
        raise_to(&queue.most_reachable, atomic_fetch_add(&queue.reachable, price) + price);
        const size_t in_use = plan.capacity + plan.producers + plan.consumers;
        const size_t open = items.open;
        raise_to(&queue.most_dead_open, open > in_use ? open - in_use : 0);
        pthread_mutex_lock(&queue.lock);
        while (queue.tail - queue.head == plan.capacity) {
            pthread_cond_wait(&queue.has_room, &queue.lock);
        }
        gc_assign(&queue.slots[queue.tail % plan.capacity], item);
        queue.tail++;
        pthread_cond_signal(&queue.has_item);
        pthread_mutex_unlock(&queue.lock);
        workers_end_request();
    }
}

static void consume(void) {
    while (queue.ended++ < plan.item_count) {
        gc_enter();
        pthread_mutex_lock(&queue.lock);
        while (queue.head == queue.tail) {
            pthread_cond_wait(&queue.has_item, &queue.lock);
        }
        void **const slot = &queue.slots[queue.head++ % plan.capacity];
        const void *const item = gc_keep(*slot);
        gc_assign(slot, NULL);
        pthread_cond_signal(&queue.has_room);
        pthread_mutex_unlock(&queue.lock);
        const size_t price = price_of(item);
        workers_end_request();
        queue.reachable -= price;
    }
}

static void serve_small_request(choices *source) {
    gc_enter();
    for (size_t i = 0; i < 20; i++) {
        item_new(PLAIN, choose_magnitude(source, 12));
    }
    workers_end_request();
}

/* Their busy starts do not overlap, so each has to give back what it took then. */
static void doze_between_requests(choices *source) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    for (size_t i = 0; i < (plan.sleepy_begin_busy ? 200 : 0); i++) {
        serve_small_request(source);
    }
    pthread_mutex_unlock(&turn);
    for (size_t i = 0; i < SLEEPY_REQUESTS_MIN || queue.ended < plan.item_count; i++) {
        serve_small_request(source);
        usleep((useconds_t)(2000 + 40 * plan.sleepy));
    }
}

static void serve(size_t index, choices *source) {
    if (index < plan.producers) {
        produce(source);
    } else if (index < plan.producers + plan.consumers) {
        consume();
    } else {
        doze_between_requests(source);
    }
}

static void choose_plan(choices *source, size_t scale) {
    plan.producers = 1 + choose_magnitude(source, 5);
    plan.consumers = 1 + choose_magnitude(source, 5);
    plan.sleepy = choose_one_in(source, 2) ? 0 : choose_magnitude(source, 9) % (500 - 2 * 32);
    plan.sleepy_begin_busy = choose_one_in(source, 2);
    plan.kind = (item_kind)choose_below(source, ITEM_KINDS);
    items.closing_us =
        plan.kind >= FINALIZED && choose_one_in(source, 2) ? 1 + (unsigned)choose_magnitude(source, 8) : 0;
    size_t largest = 1;
    for (size_t phase = 0; phase < PHASES; phase++) {
        const size_t most = 32 * MIB / (plan.producers + plan.consumers);
        plan.sizes[phase] = 16 + choose_magnitude(source, 24) % most;
        largest = plan.sizes[phase] > largest ? plan.sizes[phase] : largest;
    }
    plan.capacity = 1 + choose_magnitude(source, 12) % (1 + 16 * MIB / largest);
    const size_t most_items = items.closing_us > 0 ? ITEMS_MAX / 20 : ITEMS_MAX;
    plan.item_count = scale * (GIB / largest < most_items ? GIB / largest : most_items);
    plan.rows = choose_one_in(source, 2) ? 0 : 1000 * choose_magnitude(source, 10);
    printf("%zu producers, %zu consumers, %zu sleepy%s, %zu rows; %zu %s items of %zu, %zu and %zu bytes, %u "
           "us to "
           "close, a queue of %zu: ",
           plan.producers, plan.consumers, plan.sleepy, plan.sleepy_begin_busy ? " after a busy start" : "",
           plan.rows, plan.item_count, item_kind_names[plan.kind], plan.sizes[0], plan.sizes[1],
           plan.sizes[2], items.closing_us, plan.capacity);
}

static size_t allowed_memory(size_t live) {
    return live * 11 / 4 + (gc_get_option(GC_OPT_BACKGROUND) ? 16 : 12) * MIB +
           (plan.kind == FINALIZED ? live + 4 * MIB : 0) +
           (gc_get_option(GC_OPT_MODE) == GC_INCREMENTAL ? live : 0) + (plan.producers - 1) * 3 * MIB +
           (plan.consumers + plan.sleepy) * MIB / 2;
}

void run_pipeline(uint64_t seed, size_t scale, bool uses_types) {
    choices source = choices_from_seed(seed);
    items.some_are_typed = uses_types;
    workers_init(&source, true);
    choose_plan(&source, scale);
    const size_t before = resident_bytes();
    void *row = GC_ROOT;
    for (size_t i = 0; i < plan.rows; i++) {
        row = gc_malloc(16, row, NULL);
    }
    queue.slots = uses_types ? gc_array(void *, plan.capacity)
                             : gc_calloc(plan.capacity, sizeof *queue.slots, GC_ROOT, NULL);
    const size_t lasting = resident_bytes() - before;
    const size_t threads = plan.producers + plan.consumers + plan.sleepy;
    const size_t peak = lasting + workers_run(threads, seed, serve) + items.most_owned_bytes;
    const size_t allowed = allowed_memory(plan.rows * (16 + HEADER_PRICE) + queue.most_reachable);
    printf("%zu%% of the memory allowed, %zu open in vain, %zu closed in one request\n", peak * 100 / allowed,
           (size_t)queue.most_dead_open, (size_t)items.most_closed_in_request);
    check_at_most("the peak of memory", peak, allowed);
    check_at_most("the number of dead items that were open", queue.most_dead_open, 900);
    check_at_most("the number that one request closed", items.most_closed_in_request, 900);
    require(gc_verify() == 0);
    gc_exit();
    require(items.open == 0);
}
