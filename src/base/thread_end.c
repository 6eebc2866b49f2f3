/* The C library calls the destructors of keys in the order of their numbers, and goes round again while any
 * key has been set anew, up to four times. So the library's key sets itself anew until no other has a value.
 * Counting rounds would not do, since a thread may make its first call from a destructor. */
#include "base/thread_end.h"

#include "base/compiler.h"
#include "base/sanitizers.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

#define NO_KEY ((pthread_key_t)PTHREAD_KEYS_MAX)

static _Atomic pthread_key_t lasting_key = NO_KEY;
static _Atomic pthread_key_t ignored_key = NO_KEY;
static _Thread_local void (*actions[END_STAGES])(void) TLS_MODEL;
static _Thread_local unsigned rounds TLS_MODEL;

/* The last key that still has a value, or NO_KEY. A sanitizer has the first, and stays until the last round,
 * after which its checks no longer work on this thread. */
static pthread_key_t last_waiting_key(void) {
    const pthread_key_t first = tsan_acquire || asan_real_frame;
    for (pthread_key_t key = NO_KEY; key-- > first;) {
        if (key != ignored_key && pthread_getspecific(key)) {
            return key;
        }
    }
    return NO_KEY;
}

static void end_round(void) {
    if (rounds < PTHREAD_DESTRUCTOR_ITERATIONS && last_waiting_key() != NO_KEY) {
        pthread_setspecific(lasting_key, &rounds);
        return;
    }
    for (thread_end_stage stage = 0; stage < END_STAGES; stage++) {
        void (*const action)(void) = actions[stage];
        actions[stage] = NULL;
        if (action) {
            action();
        }
    }
}

static void end_round_by_borrowed_key(void *key) {
    pthread_key_delete((pthread_key_t)(uintptr_t)key);
    end_round();
}

/* Has end_round follow the destructor of `other` in this same round. A new key gets the lowest number that is
 * free, so those in between are taken for a moment. */
static bool end_round_after(pthread_key_t other) {
    bool is_taken[PTHREAD_KEYS_MAX] = {false};
    pthread_key_t key = 0;
    while (key <= other && pthread_key_create(&key, end_round_by_borrowed_key) == 0) {
        is_taken[key] = true;
    }
    const bool follows = key > other && pthread_setspecific(key, (void *)(uintptr_t)key) == 0;
    is_taken[key] &= !follows;
    for (key = 0; key < NO_KEY; key++) {
        if (is_taken[key]) {
            pthread_key_delete(key);
        }
    }
    return follows;
}

/* A thread that came in a destructor has missed some rounds, so any may be its last. In the first it is not
 * worth borrowing keys: most threads have others waiting then, and few ever go round again. */
static void take_turn(void *unused) {
    (void)unused;
    const bool may_be_last = ++rounds > 1;
    const pthread_key_t waiting = may_be_last ? last_waiting_key() : NO_KEY;
    if (waiting == NO_KEY || waiting < lasting_key || !end_round_after(waiting)) {
        end_round();
    }
}

/* It takes no lock, since fork could copy that while it is held. */
static pthread_key_t own_key(void) {
    pthread_key_t known = lasting_key;
    pthread_key_t fresh = NO_KEY;
    if (known == NO_KEY && pthread_key_create(&fresh, take_turn) == 0 &&
        !atomic_compare_exchange_strong(&lasting_key, &known, fresh)) {
        pthread_key_delete(fresh);
    }
    return lasting_key;
}

bool on_thread_end(thread_end_stage stage, void (*action)(void)) {
    KEEP_ERRNO;
    const pthread_key_t key = own_key();
    const bool is_set = key != NO_KEY && pthread_setspecific(key, &rounds) == 0;
    actions[stage] = is_set ? action : NULL;
    return is_set;
}

void thread_ends_ignore(pthread_key_t key) {
    ignored_key = key;
}

void thread_ends_forget(void) {
    if (lasting_key != NO_KEY) {
        pthread_key_delete(lasting_key);
    }
}
