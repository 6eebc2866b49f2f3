/* Usage: reloading_host FIRST SECOND
 * Loads and unloads the plugin FIRST a hundred times, while SECOND stays loaded. Threads use both and outlive
 * each load, and the process forks in between. At its exit one thread is still using SECOND. */
#include "support/process.h"
#include "support/require.h"

#include <dlfcn.h>
#include <pthread.h>

enum { LOADS = 100, THREADS = 3, ITEMS = 50 };

typedef long (*adder)(long count);

static adder reloaded;
static adder resident;
static pthread_barrier_t in_step;

static void *load(const char *path, adder *function) {
    void *const plugin = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    if (plugin == NULL) {
        (void)fprintf(stderr, "%s\n", dlerror());
    }
    require(plugin != NULL && dlsym(plugin, "gc_init") == NULL);
    *(void **)function = dlsym(plugin, "work_add");
    return plugin;
}

static void *use_each_load(void *unused) {
    for (long round = 1; round <= LOADS; round++) {
        pthread_barrier_wait(&in_step);
        require(reloaded(ITEMS) == ITEMS && resident(1) == round && reloaded(1) == ITEMS + 1);
        pthread_barrier_wait(&in_step);
    }
    /* The plugin is gone by the time that this thread's exit hooks run. */
    pthread_barrier_wait(&in_step);
    return unused;
}

static void *use_for_ever(void *unused) {
    require(resident(1) == 1);
    pthread_barrier_wait(&in_step);
    while (resident(1) > 0) {
    }
    abort();
    return unused;
}

static void do_nothing(void) {
}

int main(int count, char **paths) {
    require(count == 3 && pthread_barrier_init(&in_step, NULL, THREADS + 1) == 0);
    load(paths[2], &resident);
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        require(pthread_create(&threads[i], NULL, use_each_load, NULL) == 0);
    }
    size_t settled_bytes = 0;
    for (size_t round = 0; round < LOADS; round++) {
        void *const plugin = load(paths[1], &reloaded);
        pthread_barrier_wait(&in_step);
        pthread_barrier_wait(&in_step);
        require(dlclose(plugin) == 0 && dlopen(paths[1], RTLD_NOW | RTLD_NOLOAD) == NULL);
        require(succeeds_in_child(do_nothing));
        settled_bytes = round == 5 ? address_space_bytes() : settled_bytes;
    }
    require(address_space_bytes() <= settled_bytes + 4 * MIB);
    pthread_barrier_wait(&in_step);
    for (size_t i = 0; i < THREADS; i++) {
        require(pthread_join(threads[i], NULL) == 0);
    }
    require(pthread_barrier_destroy(&in_step) == 0 && pthread_barrier_init(&in_step, NULL, 2) == 0);
    require(pthread_create(&threads[0], NULL, use_for_ever, NULL) == 0);
    pthread_barrier_wait(&in_step);
    return 0;
}
