#include "turns.h"

#include "base/sync.h"
#include "support/require.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

/* So many waits in a row mean that every thread waits for another. */
enum { WAITS_MAX = 1000000 };

static struct {
    choices *source;
    size_t switch_odds;
    size_t patience;
    void (*work)(size_t thread);
    void (*at_switch)(void);
    sem_t turns[TURN_THREADS];
    bool is_done[TURN_THREADS];
    size_t running;
    size_t waits;
    size_t forks; /* under way */
    pid_t process;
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
    /* The library's handlers come here in a child, before fork has returned. */
    if (table.forks > 0 && getpid() != table.process) {
        for (size_t i = 0; i < TURN_THREADS; i++) {
            table.is_done[i] = true;
        }
        interleaved_wait_is_over = true;
    }
    table.waits = is_waiting ? table.waits + 1 : 0;
    require(table.waits < WAITS_MAX);
    const size_t self = table.running;
    const size_t other =
        is_waiting || choose_one_in(table.source, table.switch_odds) ? choose_other() : TURN_THREADS;
    if (other != TURN_THREADS) {
        table.at_switch();
        interleaved_wait_is_over = choose_one_in(table.source, table.patience);
        table.running = other;
        sem_post(&table.turns[other]);
        sem_wait(&table.turns[self]);
    }
}

void turns_wait(void) {
    maybe_switch(true);
}

pid_t turns_fork(void) {
    table.forks++;
    const pid_t child = fork();
    require(child >= 0);
    table.forks -= child > 0;
    return child;
}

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
    return NULL;
}

void turns_run(choices *source, size_t switch_odds, void (*work)(size_t thread), void (*at_switch)(void)) {
    static const size_t patiences[] = {1, 4, 40, 400};
    table = (__typeof__(table)){.source = source,
                                .switch_odds = switch_odds,
                                .work = work,
                                .at_switch = at_switch,
                                .process = getpid()};
    table.patience = CHOOSE_FROM(source, patiences);
    interleaved_wait_is_over = true;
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
