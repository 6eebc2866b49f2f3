/* The C library calls the destructors of keys in the order of their numbers, and goes round again while any
 * key has been set anew, up to four times. So the library's key has a high number, and sets itself anew until
 * no other has a value. Counting rounds alone would not do, since a thread may make its first call from a
 * destructor. */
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

/* A sanitizer has the first key, and stays until the last round, after which its checks no longer work on
 * this thread. */
static bool another_key_waits(void) {
    for (pthread_key_t key = tsan_acquire || asan_real_frame; key < NO_KEY; key++) {
        if (key != ignored_key && pthread_getspecific(key)) {
            return true;
        }
    }
    return false;
}

static void end_round(void *unused) {
    (void)unused;
    if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS && another_key_waits()) {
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

/* A new key gets the lowest number that is free, so the lower ones are taken for a moment. NO_KEY if none is
 * left. */
static pthread_key_t create_high_key(void) {
    enum { HIGH = PTHREAD_KEYS_MAX / 4 };
    pthread_key_t taken[HIGH + 1];
    size_t count = 0;
    while ((count == 0 || taken[count - 1] < HIGH) && pthread_key_create(&taken[count], end_round) == 0) {
        count++;
    }
    for (size_t i = 0; i + 1 < count; i++) {
        pthread_key_delete(taken[i]);
    }
    return count > 0 ? taken[count - 1] : NO_KEY;
}

/* It takes no lock, since fork could copy that while it is held. */
static pthread_key_t own_key(void) {
    pthread_key_t known = lasting_key;
    const pthread_key_t fresh = known == NO_KEY ? create_high_key() : NO_KEY;
    if (fresh != NO_KEY && !atomic_compare_exchange_strong(&lasting_key, &known, fresh)) {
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
