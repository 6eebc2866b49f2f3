#include "base/fence.h"

#include "base/racing.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

extern void tsan_init(void) __asm__("__tsan_init") __attribute__((weak, visibility("default")));

static long membarrier(int command) {
    KEEP_ERRNO;
    return syscall(SYS_membarrier, command, 0, 0);
}

fence_kind fence_choose(void) {
    if (UNDER_THREAD_SANITIZER) {
        return FENCE_BY_READERS;
    }
    if (tsan_init) {
        return FENCE_BY_LOCK;
    }
    return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0 ? FENCE_BY_KERNEL : FENCE_BY_READERS;
}

void fence_all_threads(fence_kind kind) {
    if (kind == FENCE_BY_KERNEL) {
        membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    }
}
