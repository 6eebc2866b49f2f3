#include "turns.h"

#include "base/interleave.h"
#include "support/require.h"

#include <pthread.h>
#include <semaphore.h>

/* So many waits in a row mean that every thread waits for another. */
enum { WAITS_MAX = 1000000 };

static struct {
    choices *source;
    size_t switch_odds;
    void (*work)(size_t thread);
    void (*at_switch)(void);
    sem_t turns[TURN_THREADS];
    bool is_done[TURN_THREADS];
    size_t running;
    size_t waits;
    pthread_barrier_t all_done;
} table;

/* TURN_THREADS if no other is left. */
static size_t choose_other(void) {
    const size_t skipped = choose_below(table.source, TURN_THREADS - 1);
    for (size_t i = 0; i < TURN_THREADS - 1; i++) {
        const size_t other = (table.running + 1 + (skipped + i) % (TURN_THREADS - 1)) % TURN_THREADS;
        if (!table.is_done[other]) {
            return other;
        }
    }
    return TURN_THREADS;
}

static void maybe_switch(bool is_waiting) {
    table.waits = is_waiting ? table.waits + 1 : 0;
    require(table.waits < WAITS_MAX);
    const size_t self = table.running;
    const size_t other =
        is_waiting || choose_one_in(table.source, table.switch_odds) ? choose_other() : TURN_THREADS;
    if (other != TURN_THREADS) {
        table.at_switch();
        table.running = other;
        sem_post(&table.turns[other]);
        sem_wait(&table.turns[self]);
    }
}

void turns_wait(void) {
    maybe_switch(true);
}

/* Threads end together and unscheduled, since they then take a lock that the scheduler knows nothing of. */
static void *run_thread(void *index) {
    const size_t self = (uintptr_t)index;
    sem_wait(&table.turns[self]);
    table.work(self);
    table.is_done[self] = true;
    table.running = choose_other();
    if (table.running == TURN_THREADS) {
        interleaving_hook = NULL;
    } else {
        sem_post(&table.turns[table.running]);
    }
    pthread_barrier_wait(&table.all_done);
    return NULL;
}

void turns_run(choices *source, size_t switch_odds, void (*work)(size_t thread), void (*at_switch)(void)) {
    table = (__typeof__(table)){
        .source = source, .switch_odds = switch_odds, .work = work, .at_switch = at_switch};
    pthread_barrier_init(&table.all_done, NULL, TURN_THREADS);
    pthread_t threads[TURN_THREADS];
    for (size_t i = 0; i < TURN_THREADS; i++) {
        sem_init(&table.turns[i], 0, 0);
        require(pthread_create(&threads[i], NULL, run_thread, (void *)i) == 0);
    }
    interleaving_hook = maybe_switch;
    sem_post(&table.turns[0]);
    for (size_t i = 0; i < TURN_THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
}
