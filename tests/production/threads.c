/* Threads allocate on one heap while another turns labels and sampling on and off, writes profiles, and has
 * both handlers set. */
#include "support/require.h"

#include <gengc/gc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { WORKERS = 3, ROUNDS = 20, REQUESTS_PER_ROUND = 3000 };

typedef struct {
    char *text;
} message;

static atomic_size_t requests;
static atomic_bool is_over;
/* Plain, since neither handler may run on two threads at once. */
static size_t collections;
static size_t reliefs;

static void count_collection(const gc_collection *what, void *unused) {
    (void)unused;
    collections += what->size == sizeof *what;
}

static void count_relief(size_t excess, void *unused) {
    (void)unused;
    reliefs += excess > 0 && gc_malloc(16, NULL, NULL) != NULL;
}

static void *serve(void *heap) {
    gc_heap_use(heap);
    message *const latest = gc_calloc(1, sizeof *latest, GC_ROOT, NULL);
    for (size_t turn = 0; !is_over; turn++, requests++) {
        GC_SCOPE;
        char name[32];
        snprintf(name, sizeof name, "text %zu", turn % 2000);
        message *const made = gc_new(message);
        gc_store(made, text, gc_label(gc_malloc(turn * 7 % 3000, NULL, NULL), name));
        gc_store(latest, text, made->text);
    }
    return NULL;
}

static void run(const char *options) {
    require(gc_init_with(options) == GC_OK);
    gc_set_external(gc_malloc(16, GC_ROOT, NULL), (size_t)1 << 30);
    collections = reliefs = 0;
    is_over = false;
    pthread_t workers[WORKERS];
    for (size_t i = 0; i < WORKERS; i++) {
        require(pthread_create(&workers[i], NULL, serve, gc_heap_current()) == 0);
    }
    gc_on_pressure(count_relief, NULL);
    gc_on_collection(count_collection, NULL);
    FILE *const nowhere = fopen("/dev/null", "w");
    for (size_t round = 0; round < ROUNDS; round++) {
        gc_set_option(GC_OPT_LABELS, round % 2 == 0);
        gc_set_option(GC_OPT_SAMPLE, (int64_t)(round % 3) * 4096);
        for (const size_t wanted = requests + REQUESTS_PER_ROUND; requests < wanted;) {
            sched_yield();
        }
        gc_collect();
        require(gc_write_profile(nowhere) == GC_OK && gc_census(nowhere) == GC_OK && gc_verify() == 0);
    }
    is_over = true;
    for (size_t i = 0; i < WORKERS; i++) {
        pthread_join(workers[i], NULL);
    }
    fclose(nowhere);
    gc_exit();
    require(collections > ROUNDS && reliefs > 0);
}

int main(void) {
    run("shared=on,soft_limit=512M,misuse=abort");
    run("background=on,soft_limit=512M,misuse=abort");
}
