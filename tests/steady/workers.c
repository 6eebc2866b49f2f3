#include "workers.h"

#include "prices.h"
#include "support/process.h"
#include "support/require.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

const char *const item_kind_names[ITEM_KINDS] = {"plain", "cyclic", "finalized", "destructed", "external"};

item_figures items;

static bool polls;
static _Thread_local size_t closed_here;
static _Thread_local size_t made_here;

void raise_to(atomic_size_t *most, size_t value) {
    for (size_t seen = *most; seen < value && !atomic_compare_exchange_weak(most, &seen, value);) {
    }
}

void check_at_most(const char *what, size_t value, size_t most) {
    if (value > most) {
        const gc_statistics now = gc_stats();
        printf("FAILED: %s is %zu, and may be %zu; %zu KiB of objects, %zu committed, %zu stranded, %zu "
               "majors\n",
               what, value, most, (size_t)now.bytes / KIB, (size_t)now.committed_bytes / KIB,
               (size_t)now.stranded_bytes / KIB, (size_t)now.majors);
        (void)fflush(stdout);
        _exit(EXIT_FAILURE);
    }
}

/* An item starts with the bytes that it owns. */
static void close_item(void *item) {
    if (items.closing_us > 0) {
        usleep(items.closing_us);
    }
    items.owned_bytes -= *(const size_t *)item;
    items.open--;
    closed_here++;
}

typedef struct {
    size_t owned_bytes;
    void *self;
    void *slots[];
} typed_item;
GC_TYPE_WITH_TAIL(typed_item, slots, self);

/* A store in each page makes all of it resident. */
static void *typed_item_new(item_kind kind, size_t size) {
    enum { SLOTS_PER_PAGE = 512 };
    static uint64_t foreign;
    const size_t count = (size - sizeof(typed_item)) / sizeof(void *);
    typed_item *const item = gc_make_with_tail(typed_item, count);
    check_at_most("the number of refusals", item == NULL, 0);
    for (size_t i = 0; i < count; i += SLOTS_PER_PAGE) {
        gc_store(item, slots[i], &foreign);
    }
    if (kind == CYCLIC) {
        gc_store(item, self, item);
    } else if (kind == FINALIZED) {
        require(gc_set_finalizer(item, close_item) == GC_OK);
    }
    return item;
}

static void *untyped_item_new(item_kind kind, size_t size) {
    void *const item = gc_malloc(size, NULL, kind == FINALIZED ? close_item : NULL);
    check_at_most("the number of refusals", item == NULL, 0);
    memset(item, 1, size);
    if (kind == CYCLIC) {
        gc_link(item, NULL, item);
    }
    return item;
}

void *item_new(item_kind kind, size_t size) {
    const size_t own_size = kind == EXTERNAL || size < sizeof(size_t) ? sizeof(size_t) : size;
    const bool is_typed = items.some_are_typed && own_size >= sizeof(typed_item) && made_here++ % 3 != 0;
    size_t *const item = (is_typed ? typed_item_new : untyped_item_new)(kind, own_size);
    *item = kind == EXTERNAL ? size : 0;
    items.open += kind >= FINALIZED;
    if (kind > FINALIZED) {
        require(gc_set_destructor(item, close_item) == GC_OK);
    }
    if (kind == EXTERNAL) {
        raise_to(&items.most_owned_bytes, atomic_fetch_add(&items.owned_bytes, size) + size);
        require(gc_set_external(item, size) == GC_OK);
    }
    return item;
}

size_t item_bytes(const void *item) {
    return HEADER_PRICE + gc_size(item) + *(const size_t *)item;
}

void workers_init(choices *source, bool is_shared) {
    static const char *const changes[] = {
        "", "", "", "finalizers=manual", "max_pause=250us", "max_pause=5ms", "mode=incremental", "labels=on"};
    const char *const sharing = !is_shared ? "" : choose_one_in(source, 3) ? "background=on" : "shared=on";
    const char *const change = CHOOSE_FROM(source, changes);
    printf("\"%s %s\", ", sharing, change);
    require(gc_init_with(sharing) == GC_OK && gc_configure(change) == GC_OK &&
            gc_configure("misuse=abort") == GC_OK);
    polls = !gc_get_option(GC_OPT_AUTO_FINALIZERS);
}

void workers_end_request(void) {
    closed_here = 0;
    gc_leave();
    raise_to(&items.most_closed_in_request, closed_here);
    if (polls) {
        gc_run_finalizers(0);
    }
}

static struct {
    gc_heap *heap;
    uint64_t seed;
    void (*serve)(size_t index, choices *source);
    atomic_size_t joined;
    pthread_barrier_t all;
} workers;

/* No thread ends before the others, so that what each keeps adds up. */
static void *run_member(void *unused) {
    const size_t index = workers.joined++;
    choices source = choices_from_seed(workers.seed * 1000 + index);
    pthread_barrier_wait(&workers.all);
    pthread_barrier_wait(&workers.all);
    gc_heap_use(workers.heap);
    workers.serve(index, &source);
    pthread_barrier_wait(&workers.all);
    gc_heap_use(NULL);
    return unused;
}

size_t workers_run(size_t threads, uint64_t seed, void (*serve)(size_t index, choices *source)) {
    pthread_t *const members = calloc(threads, sizeof *members);
    workers.heap = gc_heap_current();
    workers.seed = seed;
    workers.serve = serve;
    (void)fflush(stdout);
    require(members != NULL && pthread_barrier_init(&workers.all, NULL, (unsigned)threads + 1) == 0);
    for (size_t i = 0; i < threads; i++) {
        require(pthread_create(&members[i], NULL, run_member, NULL) == 0);
    }
    pthread_barrier_wait(&workers.all);
    forget_peak();
    const size_t empty = resident_bytes();
    pthread_barrier_wait(&workers.all);
    pthread_barrier_wait(&workers.all);
    for (size_t i = 0; i < threads; i++) {
        pthread_join(members[i], NULL);
    }
    free(members);
    return peak_resident_bytes() - empty;
}
