#include "rules.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

sem_t to_helper, to_main;
static atomic_uint error_count;
static _Atomic gc_error last_error;

static void note_error(gc_error error, const char *message, void *context) {
    (void)context;
    char name[16] = "";
    pthread_getname_np(pthread_self(), name, sizeof name);
    require(strcmp(name, "gengc") != 0);
    printf("  %s\n", message);
    last_error = error;
    error_count++;
}

void require_error(gc_error expected) {
    require(atomic_exchange(&error_count, 0) == 1 && last_error == expected);
}

void require_no_error(void) {
    require(error_count == 0);
}

static void (*errand)(void);

void run_errands(size_t index) {
    (void)index;
    for (sem_wait(&to_helper); errand; sem_wait(&to_helper)) {
        errand();
        sem_post(&to_main);
    }
}

void have_helper(void (*next)(void)) {
    errand = next;
    sem_post(&to_helper);
    sem_wait(&to_main);
}

void end_errands(const helper *other) {
    errand = NULL;
    sem_post(&to_helper);
    helper_join(other);
}

void report_holds(void) {
    (void)gc_stats();
}

void make_garbage(size_t count) {
    for (size_t i = 0; i < count; i++) {
        GC_SCOPE;
        gc_new(pair);
    }
}

void wait_until(bool (*holds)(void)) {
    while (!holds()) {
        usleep(1000);
    }
}

static void run_each(const rule *rules, const char *only) {
    for (const rule *next = rules; next->run; next++) {
        if (only && strcmp(only, next->name) != 0) {
            continue;
        }
        puts(next->name);
        (void)fflush(stdout);
        gc_on_error(note_error, NULL);
        require(gc_init_with("shared=on") == GC_OK);
        next->run();
        if (gc_heap_current()) {
            require(gc_verify() == 0);
            gc_exit();
        }
        require(error_count == 0 && !gc_heap_current());
    }
}

int main(int argc, char **argv) {
    sem_init(&to_helper, 0, 0);
    sem_init(&to_main, 0, 0);
    const char *const only = argc > 1 ? argv[1] : NULL;
    run_each(call_rules, only);
    run_each(life_rules, only);
    run_each(background_rules, only);
    run_each(epoch_rules, only);
    run_each(unlocked_rules, only);
    run_each(first_call_rules, only);
    run_each(default_rules, only);
    run_each(lock_rules, only);
    run_each(lease_rules, only);
    return 0;
}
