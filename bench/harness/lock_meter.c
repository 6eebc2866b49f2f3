/* Preloaded into a program whose heap is shared from gc_init on, this times each hold of the heap's lock. At
 * exit it prints a line of JSON with that time and the collector's counts, all for the whole process. */
#include "process.h"

#include <gengc/gc.h>

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

/* A thread's CPU clock takes a system call, which would outlast most holds and keep other threads waiting. So
 * holds are timed by the wall clock. The CPU clock is read outside them and only this often, to cap a hold in
 * which the thread lost its core. */
enum { CPU_READING_INTERVAL_NS = 100000, READINGS_PER_HOLD = 3 };

/* The library's count starts before the lock is known, and other threads go on while it is read. */
enum { UNSEEN_HOLDS_MAX = 100 };

static _Atomic(pthread_mutex_t *) heap_lock;
static uint64_t clock_cost_ns, cpu_clock_cost_ns;
static _Atomic uint64_t holds, held_ns, cpu_readings;

static _Thread_local struct {
    pthread_mutex_t *last_unlocked;
    uint64_t hold_began_ns;
    uint64_t cpu_read_at_ns;
    uint64_t cpu_ns;
} thread __attribute__((tls_model("initial-exec")));

static void *next_definition(void *_Atomic *known, const char *name) {
    if (*known == NULL) {
        *known = dlsym(RTLD_NEXT, name);
    }
    return *known;
}

/* Calls the function that this one stands in for. Others' constructors may come here before any of ours. */
#define CALL_NEXT(function, ...)                                                                             \
    __extension__({                                                                                          \
        static void *_Atomic known;                                                                          \
        ((__typeof__(&(function)))next_definition(&known, #function))(__VA_ARGS__);                          \
    })

static uint64_t cpu_since_last_reading_ns(uint64_t now_ns) {
    const uint64_t before = thread.cpu_ns;
    thread.cpu_ns = process_thread_cpu_ns();
    thread.cpu_read_at_ns = now_ns;
    cpu_readings++;
    return thread.cpu_ns - before;
}

static void before_taking(const pthread_mutex_t *mutex) {
    if (mutex == heap_lock) {
        const uint64_t now_ns = process_clock_ns();
        if (now_ns - thread.cpu_read_at_ns > CPU_READING_INTERVAL_NS) {
            cpu_since_last_reading_ns(now_ns);
        }
    }
}

static int begin_hold_if_taken(const pthread_mutex_t *mutex, int error) {
    if (mutex == heap_lock && error == 0) {
        thread.hold_began_ns = process_clock_ns();
    }
    return error;
}

static void count_hold(uint64_t ended_ns) {
    uint64_t length_ns = ended_ns - thread.hold_began_ns;
    if (length_ns > CPU_READING_INTERVAL_NS) {
        const uint64_t cpu_ns = cpu_since_last_reading_ns(ended_ns);
        length_ns = cpu_ns < length_ns ? cpu_ns : length_ns;
    }
    holds++;
    held_ns += length_ns > clock_cost_ns ? length_ns - clock_cost_ns : 0;
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    before_taking(mutex);
    return begin_hold_if_taken(mutex, CALL_NEXT(pthread_mutex_lock, mutex));
}

int pthread_mutex_trylock(pthread_mutex_t *mutex) {
    before_taking(mutex);
    return begin_hold_if_taken(mutex, CALL_NEXT(pthread_mutex_trylock, mutex));
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    thread.last_unlocked = mutex;
    /* A hold that began before the lock was known has no start. */
    const uint64_t ended_ns = mutex == heap_lock && thread.hold_began_ns != 0 ? process_clock_ns() : 0;
    const int error = CALL_NEXT(pthread_mutex_unlock, mutex);
    if (ended_ns != 0) {
        count_hold(ended_ns);
    }
    return error;
}

static uint64_t cost_ns(uint64_t (*read_clock)(void)) {
    enum { ROUNDS = 8, READINGS = 32 };
    uint64_t least = UINT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t began = read_clock();
        uint64_t now = began;
        for (int reading = 0; reading < READINGS; reading++) {
            now = read_clock();
        }
        least = now - began < least ? now - began : least;
    }
    return least / READINGS;
}

/* The library and its jemalloc have other mutexes too. The heap's is the one that gc_stats holds. */
gc_error gc_init(void) {
    clock_cost_ns = cost_ns(process_clock_ns);
    cpu_clock_cost_ns = cost_ns(process_thread_cpu_ns);
    const gc_error error = CALL_NEXT(gc_init, );
    if (error == GC_OK) {
        process_require(gc_stats().locks > 0, "the heap is not shared");
        heap_lock = thread.last_unlocked;
    }
    return error;
}

__attribute__((destructor)) static void print_figures(void) {
    const gc_statistics done = gc_stats();
    process_require(holds <= done.locks + UNSEEN_HOLDS_MAX && done.locks <= holds + UNSEEN_HOLDS_MAX,
                    "the mutex that was timed is not the heap's lock");
    const uint64_t cpu_ns =
        process_cpu_ns() - READINGS_PER_HOLD * holds * clock_cost_ns - cpu_readings * cpu_clock_cost_ns;
    printf("{\"lock_share\": %.6f, \"locks\": %" PRIu64 ", \"epochs\": %" PRIu64 ", \"promoted\": %" PRIu64
           "}\n",
           (double)held_ns / (double)cpu_ns, done.locks, done.epochs, done.promoted_objects);
}
