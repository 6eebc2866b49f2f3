/* pthread_cancel never acts inside the library. Whatever may reach a cancellation point, which is input,
 * output and the program's own code, turns it off meanwhile. */
#ifndef GENGC_BASE_CANCEL_H
#define GENGC_BASE_CANCEL_H

#include "base/compiler.h"

#include <pthread.h>

typedef struct {
    int state;
} cancellability;

static inline cancellability cancellation_turn_off(void) {
    cancellability before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before.state);
    return before;
}

static inline void cancellation_restore(const cancellability *before) {
    pthread_setcancelstate(before->state, NULL);
}

/* It is off until the block ends. */
#define NO_CANCELLATION                                                                                      \
    const cancellability kept_cancellability ON_EXIT(cancellation_restore) = cancellation_turn_off()

#endif
