/* A cache that evicts under a soft limit, in one of the ways that docs/production.md gives, while the sizes
 * of its items shift and a few of them stay. It has to keep to the bounds that are stated there. */
#include "run.h"
#include "support/process.h"
#include "support/require.h"
#include "support/slices.h"
#include "workers.h"

#include <pthread.h>
#include <string.h>

enum { PHASES = 3, TURNOVERS = 3, SIZE_MIN = 100, POPULAR_ODDS = 50, POPULAR_DIVISOR = 16 };

typedef enum { BY_ROOM, BY_HANDLER, BY_BOTH, EVICTION_STYLES } eviction_style;

static struct {
    size_t threads;
    bool take_turns; /* so that the counters show the work of one call */
    size_t limit;
    eviction_style style;
    item_kind kind;
    bool evicts_at_random;
    bool has_popular;
    bool has_cyclic_garbage;
    size_t sizes[PHASES];
    bool sizes_vary;
} plan;

/* The root holds the items, and a ring outside the heap lists them by age. */
static struct {
    pthread_mutex_t lock;
    void **ring;
    bool *is_popular;
    size_t slots;
    size_t oldest;
    size_t newest;
    size_t bytes;
    size_t popular_bytes;
    atomic_size_t inserted;
    size_t least_bytes;   /* since it was first full */
    size_t least_settled; /* once a phase has replaced all twice */
    size_t most_excess;
    choices source;
} cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void add_newest(void *item, bool is_popular) {
    require(cache.newest - cache.oldest < cache.slots);
    cache.is_popular[cache.newest % cache.slots] = is_popular;
    cache.ring[cache.newest++ % cache.slots] = item;
}

static void *move_if_advised(void *item) {
    if (!gc_should_move(item)) {
        return item;
    }
    void *const copy = item_new(plan.kind, gc_size(item));
    cache.bytes += item_bytes(copy) - item_bytes(item);
    gc_link(GC_ROOT, item, copy);
    return copy;
}

static void swap_with_oldest(size_t slot) {
    void *const item = cache.ring[slot];
    const bool is_popular = cache.is_popular[slot];
    const size_t oldest = cache.oldest % cache.slots;
    cache.ring[slot] = cache.ring[oldest];
    cache.is_popular[slot] = cache.is_popular[oldest];
    cache.ring[oldest] = item;
    cache.is_popular[oldest] = is_popular;
}

/* It also looks at a few items anywhere, since a popular one is stranded only after its neighbours have gone.
 */
static void evict(size_t bytes) {
    size_t left = cache.newest - cache.oldest;
    for (size_t dropped = 0; dropped < bytes && left > 0; left--) {
        const size_t count = cache.newest - cache.oldest;
        const size_t any = (cache.oldest + choose_below(&cache.source, count)) % cache.slots;
        const size_t recent = (cache.newest - 1 - choose_below(&cache.source, count / 16 + 1)) % cache.slots;
        if (cache.is_popular[recent]) {
            cache.ring[recent] = move_if_advised(cache.ring[recent]);
        }
        if (plan.evicts_at_random) {
            cache.ring[any] = move_if_advised(cache.ring[any]);
            swap_with_oldest((cache.oldest + choose_below(&cache.source, count)) % cache.slots);
        }
        void *const item = cache.ring[cache.oldest % cache.slots];
        if (cache.is_popular[cache.oldest++ % cache.slots]) {
            add_newest(move_if_advised(item), true);
        } else {
            dropped += item_bytes(item);
            cache.bytes -= item_bytes(item);
            gc_link(GC_ROOT, item, NULL);
        }
    }
}

static void on_pressure(size_t excess, void *unused) {
    (void)unused;
    pthread_mutex_lock(&cache.lock);
    cache.most_excess = excess > cache.most_excess ? excess : cache.most_excess;
    evict(excess);
    pthread_mutex_unlock(&cache.lock);
}

static void *measured_item(size_t size) {
    if (!plan.take_turns || plan.kind > CYCLIC || size >= 128 * KIB || gc_get_option(GC_OPT_BACKGROUND)) {
        return item_new(plan.kind, size);
    }
    const gc_statistics before = gc_stats();
    void *const item = item_new(plan.kind, size);
    const gc_statistics after = gc_stats();
    /* In a shared heap each of the three calls may take a turn. */
    check_at_most("the work of one allocation", work_of(&after) - work_of(&before),
                  (plan.threads > 1 ? 4 : 2) * slice_of_work());
    return item;
}

static void insert(choices *source, size_t phase) {
    const size_t most = plan.sizes[phase];
    item_new(plan.has_cyclic_garbage ? CYCLIC : PLAIN, choose_magnitude(source, 9));
    void *const item =
        measured_item(plan.sizes_vary ? SIZE_MIN + choose_below(source, 2 * (most - SIZE_MIN) + 1) : most);
    const size_t bytes = item_bytes(item);
    pthread_mutex_lock(&cache.lock);
    if (plan.style != BY_HANDLER && gc_room() < 0) {
        evict(2 * bytes);
    }
    const bool is_popular = plan.has_popular && choose_one_in(source, POPULAR_ODDS) &&
                            cache.popular_bytes < (phase + 1) * plan.limit / POPULAR_DIVISOR / PHASES;
    gc_link(GC_ROOT, NULL, item);
    add_newest(item, is_popular);
    cache.popular_bytes += is_popular ? bytes : 0;
    cache.bytes += bytes;
    cache.inserted += bytes;
    if (cache.inserted > plan.limit && cache.bytes < cache.least_bytes) {
        cache.least_bytes = cache.bytes;
    }
    if (cache.inserted / plan.limit % TURNOVERS == TURNOVERS - 1 && cache.bytes < cache.least_settled) {
        cache.least_settled = cache.bytes;
    }
    pthread_mutex_unlock(&cache.lock);
}

static void serve(size_t index, choices *source) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    (void)index;
    for (size_t turnover; (turnover = cache.inserted / plan.limit) < (size_t)PHASES * TURNOVERS;) {
        if (plan.take_turns) {
            pthread_mutex_lock(&turn);
        }
        gc_enter();
        insert(source, turnover / TURNOVERS);
        workers_end_request();
        if (plan.take_turns) {
            pthread_mutex_unlock(&turn);
        }
    }
}

static void choose_plan(choices *source, size_t scale) {
    static const char *const styles[EVICTION_STYLES] = {"by room", "by a handler", "both ways"};
    plan.take_turns = choose_one_in(source, 4);
    const size_t mebibytes = 24 + choose_below(source, 24);
    plan.limit = scale * (mebibytes > plan.threads ? mebibytes : plan.threads) * MIB;
    plan.style = (eviction_style)choose_below(source, EVICTION_STYLES);
    plan.kind = choose_one_in(source, 2) ? PLAIN : (item_kind)choose_below(source, ITEM_KINDS);
    plan.evicts_at_random = plan.kind <= CYCLIC && choose_one_in(source, 3);
    plan.has_popular = plan.kind <= CYCLIC && choose_one_in(source, 2);
    plan.has_cyclic_garbage = choose_one_in(source, 3);
    plan.sizes_vary = choose_one_in(source, 2);
    /* Records would be much of a cache of small items that have them. */
    const size_t least = plan.kind > CYCLIC ? 10 * SIZE_MIN : SIZE_MIN;
    for (size_t phase = 0; phase < PHASES; phase++) {
        plan.sizes[phase] = least + ((size_t)1 << choose_below(source, 16)) + choose_below(source, 100);
        /* Evicting small items at random frees no page until nearly all are gone, which takes a handler. */
        if (plan.evicts_at_random && plan.style == BY_ROOM) {
            plan.sizes[phase] = plan.sizes[0];
        }
    }
    printf("%zu threads%s under %zu MiB evict %s%s; %s items of %s%zu, %zu and %zu bytes%s%s: ", plan.threads,
           plan.take_turns ? " in turns" : "", plan.limit / MIB, styles[plan.style],
           plan.evicts_at_random ? " at random" : "", item_kind_names[plan.kind],
           plan.sizes_vary ? "about " : "", plan.sizes[0], plan.sizes[1], plan.sizes[2],
           plan.has_popular ? ", some popular" : "", plan.has_cyclic_garbage ? ", cyclic garbage" : "");
}

void run_cache(uint64_t seed, size_t scale, bool uses_types) {
    choices source = choices_from_seed(seed);
    items.some_are_typed = uses_types;
    plan.threads = choose_one_in(&source, 4) ? 1 : (size_t)2 << choose_below(&source, 6);
    workers_init(&source, plan.threads > 1);
    choose_plan(&source, scale);
    cache.source = choices_from_seed(seed);
    cache.slots = 2 * plan.limit / SIZE_MIN;
    cache.ring = malloc(cache.slots * sizeof *cache.ring);
    cache.is_popular = malloc(cache.slots);
    require(cache.ring != NULL && cache.is_popular != NULL);
    memset((void *)cache.ring, 1, cache.slots * sizeof *cache.ring);
    memset(cache.is_popular, 1, cache.slots);
    cache.least_bytes = cache.least_settled = SIZE_MAX;
    gc_set_option(GC_OPT_SOFT_LIMIT, (int64_t)plan.limit);
    gc_set_option(GC_OPT_HARD_LIMIT, (int64_t)(plan.limit + plan.limit / 5));
    gc_on_pressure(plan.style == BY_ROOM ? NULL : on_pressure, NULL);

    const size_t resident = workers_run(plan.threads, seed, serve);
    const size_t peak = plan.kind == EXTERNAL ? items.most_owned_bytes : resident;

    const gc_statistics now = gc_stats();
    printf("peak %zu%%, cached at least %zu%%, and %zu%% when settled, most excess %zu%%, %zu majors\n",
           peak * 100 / plan.limit, cache.least_bytes * 100 / plan.limit,
           cache.least_settled * 100 / plan.limit, cache.most_excess * 100 / plan.limit, (size_t)now.majors);
    check_at_most("the peak of memory", peak, plan.limit * 115 / 100);
    /* When sizes shift, scattered items have to go nearly all before their pages do, and dead cycles take a
     * major. */
    const bool is_scattered = plan.evicts_at_random && plan.style != BY_ROOM;
    check_at_most("the share of the limit that is promised", plan.limit * (is_scattered ? 50 : 65) / 100,
                  cache.least_settled);
    check_at_most("a third of the limit", plan.evicts_at_random || plan.kind == CYCLIC ? 0 : plan.limit / 3,
                  cache.least_bytes);
    require(gc_verify() == 0);
    gc_on_pressure(NULL, NULL);
    gc_exit();
    free((void *)cache.ring);
    free(cache.is_popular);
}
