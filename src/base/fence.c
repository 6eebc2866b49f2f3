#include "base/fence.h"

#include "base/bell.h"
#include "base/racing.h"
#include "base/sanitizers.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A processor shows a store to the others within microseconds, and at the latest on an interrupt. */
static const nanoseconds stores_drained = 20 * MILLISECOND;

static bool membarrier(int command) {
    KEEP_ERRNO;
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

fence_kind fence_choose(void) {
    if (UNDER_THREAD_SANITIZER) {
        return FENCE_BY_READERS;
    }
    if (tsan_acquire) {
        return FENCE_BY_LOCK;
    }
    return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) ? FENCE_BY_KERNEL : FENCE_BY_READERS;
}

bool fence_all_threads(fence_kind kind) {
    return kind != FENCE_BY_KERNEL || membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

void fence_by_waiting(void) {
    for (const nanoseconds began = clock_now(); clock_now() - began < stores_drained;) {
        doze(MILLISECOND);
    }
}
