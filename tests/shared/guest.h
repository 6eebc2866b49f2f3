/* A thread that never chooses a heap, and runs what it is handed, as one of a pool does. */
#ifndef TESTS_SHARED_GUEST_H
#define TESTS_SHARED_GUEST_H

#include "rules.h"

typedef struct {
    pthread_t thread;
    sem_t has_task;
    sem_t is_done;
    void (*task)(void); /* NULL ends the thread */
} guest;

static inline void *guest_main(void *argument) {
    guest *const self = argument;
    while (sem_wait(&self->has_task) == 0 && self->task) {
        self->task();
        sem_post(&self->is_done);
    }
    return NULL;
}

static inline void guest_start(guest *started) {
    sem_init(&started->has_task, 0, 0);
    sem_init(&started->is_done, 0, 0);
    require(pthread_create(&started->thread, NULL, guest_main, started) == 0);
}

static inline void guest_begin(guest *worker, void (*task)(void)) {
    worker->task = task;
    sem_post(&worker->has_task);
}

static inline void guest_await(guest *worker) {
    sem_wait(&worker->is_done);
}

static inline void guest_run(guest *worker, void (*task)(void)) {
    guest_begin(worker, task);
    guest_await(worker);
}

static inline void guest_stop(guest *ended) {
    guest_begin(ended, NULL);
    require(pthread_join(ended->thread, NULL) == 0);
}

static inline void run_on_new_thread(void (*task)(void)) {
    guest worker;
    guest_start(&worker);
    guest_run(&worker, task);
    guest_stop(&worker);
}

#endif
