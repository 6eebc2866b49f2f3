#include "base/bell.h"

#include "base/interleave.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BELL_BITS = 8 };

/* All accesses are sequentially consistent: either the ringer sees the sleeper, or the sleeper the ring. */
typedef struct {
    _Atomic uint32_t rings;
    atomic_uint sleepers;
} bell;

static bell bells[1 << BELL_BITS];

static bell *bell_named(const void *name) {
    return &bells[(uintptr_t)name * 0x9e3779b97f4a7c15U >> (64 - BELL_BITS)];
}

static void futex(_Atomic uint32_t *word, int operation, uint32_t value, const struct timespec *timeout) {
    KEEP_ERRNO;
    syscall(SYS_futex, word, operation, value, timeout, NULL, 0);
}

bell_rings bell_listen(const void *name) {
    return (bell_rings){atomic_load(&bell_named(name)->rings)};
}

void bell_wait(const void *name, bell_rings heard, int timeout_ms) {
    bell *const awaited = bell_named(name);
    const struct timespec timeout = {timeout_ms / 1000, (long)(timeout_ms % 1000) * (long)MILLISECOND};
    atomic_fetch_add(&awaited->sleepers, 1);
    futex(&awaited->rings, FUTEX_WAIT_PRIVATE, heard.count, timeout_ms < 0 ? NULL : &timeout);
    atomic_fetch_sub(&awaited->sleepers, 1);
}

void bell_ring(const void *name) {
    bell *const rung = bell_named(name);
    atomic_fetch_add(&rung->rings, 1);
    if (atomic_load(&rung->sleepers) > 0) {
        futex(&rung->rings, FUTEX_WAKE_PRIVATE, INT_MAX, NULL);
    }
}

void doze(nanoseconds length) {
    _Atomic uint32_t never_woken = 0;
    if (!interleave_as(true)) {
        futex(&never_woken, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){.tv_nsec = (long)length});
    }
}
