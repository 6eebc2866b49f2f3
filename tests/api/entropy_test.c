/* A system that gives no random bytes, as under a seccomp filter. */
#include "support/heap_test.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

static bool is_denied;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved. */
int getentropy(void *buffer, size_t length) {
    if (is_denied) {
        errno = EPERM;
        return -1;
    }
    return getrandom(buffer, length, 0) < 0 ? -1 : 0;
}

HeapTest(entropy, a_failure_is_named_and_a_later_put_works, "") {
    node *const value = node_new(GC_ROOT);
    is_denied = true;
    gc_weak_map *const map = gc_weak_map_new(GC_ROOT);
    assert_equal(gc_weak_map_put(map, "key", 3, value), GC_ERR_IO);
    assert_reported(GC_ERR_IO, "getentropy", strerror(EPERM));
    cr_assert(gc_weak_map_get(map, "key", 3) == NULL);
    is_denied = false;
    assert_equal(gc_weak_map_put(map, "key", 3, value), GC_OK);
    cr_assert(gc_weak_map_get(map, "key", 3) == value);
}
