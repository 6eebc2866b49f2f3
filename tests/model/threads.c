#include "threads.h"

#include "memory/system.h"
#include "reach.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

enum { TURN_BITS = 5, ENDING_ODDS = 24 };

struct player {
    model *m;
    gc_heap *heap;
    pthread_t thread;
    sem_t go, done;
    void (*make_call)(model *); /* NULL tells it to end */
    scope_stack *own, *current;
};

static void take_calls(model *m, void (*make_call)(model *)) {
    for (size_t left = 1 + choose_magnitude(&m->source, TURN_BITS); left > 0; left--) {
        make_call(m);
    }
}

static void *play(void *argument) {
    player *const self = argument;
    gc_heap_use(self->heap);
    for (;;) {
        sem_post(&self->done);
        sem_wait(&self->go);
        if (!self->make_call) {
            system_fail_nth(0, false);
            return NULL;
        }
        take_calls(self->m, self->make_call);
    }
}

static player *start(model *m) {
    player *const added = record_new(sizeof *added);
    *added = (player){.m = m, .heap = gc_heap_current()};
    added->own = added->current = shadow_stack_add(m, NULL);
    sem_init(&added->go, 0, 0);
    sem_init(&added->done, 0, 0);
    REQUIRE(m, pthread_create(&added->thread, NULL, play, added) == 0, "no thread");
    sem_wait(&added->done);
    return added;
}

static void end(model *m, player **ended) {
    model_trace(m, "thread %td ends", ended - m->players);
    (*ended)->make_call = NULL;
    sem_post(&(*ended)->go);
    pthread_join((*ended)->thread, NULL);
    size_t index = 0;
    while (m->stacks.items[index] != (*ended)->own) {
        index++;
    }
    shadow_stack_remove(m, index);
    free(*ended);
    *ended = NULL;
    reach_update(m);
}

/* The main thread waits meanwhile, and is listed as a player for that time. */
static void give_turn(model *m, player *next, void (*make_call)(model *)) {
    player waiting = {.own = m->own_stack, .current = m->stack};
    m->players[0] = &waiting;
    m->own_stack = next->own;
    m->stack = next->current;
    next->current = NULL;
    next->make_call = make_call;
    sem_post(&next->go);
    sem_wait(&next->done);
    next->current = m->stack;
    m->own_stack = waiting.own;
    m->stack = waiting.current;
    m->players[0] = NULL;
}

void threads_take_turn(model *m, void (*make_call)(model *)) {
    const size_t index = choose_below(&m->source, PLAYERS_MAX);
    player **const chosen = &m->players[index];
    model_trace(m, "turn of thread %zu", index);
    if (index == 0) {
        take_calls(m, make_call);
    } else if (*chosen && choose_one_in(&m->source, ENDING_ODDS)) {
        end(m, chosen);
    } else {
        *chosen = *chosen ? *chosen : start(m);
        give_turn(m, *chosen, make_call);
    }
}

void threads_end_all(model *m) {
    for (size_t i = 1; i < PLAYERS_MAX; i++) {
        if (m->players[i]) {
            end(m, &m->players[i]);
        }
    }
}

void threads_take_stack(model *m, const scope_stack *taken) {
    for (size_t i = 0; i < PLAYERS_MAX; i++) {
        if (m->players[i] && m->players[i]->current == taken) {
            m->players[i]->current = m->players[i]->own;
        }
    }
}
