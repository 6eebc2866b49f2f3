#include "memory/poison.h"

#include "base/compiler.h"
#include "base/sanitizers.h"
#include "memory/memcheck.h"

#include <stdatomic.h>

static atomic_bool is_watched;

void poison_detect(void) {
    /* Only Memcheck answers this request, so Valgrind's profilers see the usual fast paths. */
    const char probe = 0;
    char validity = 0;
    atomic_store(&is_watched,
                 asan_poison || memcheck_ask(MEMCHECK_GET_VBITS, &probe, (uintptr_t)&validity, 1) == 1);
}

bool poison_is_watched(void) {
    return UNLIKELY(atomic_load_explicit(&is_watched, memory_order_relaxed));
}

void poison_forbid(const void *memory, size_t size) {
    if (asan_poison) {
        asan_poison(memory, size);
    } else if (poison_is_watched()) {
        memcheck_ask(MEMCHECK_MAKE_NOACCESS, memory, size, 0);
    }
}

void poison_allow(const void *memory, size_t size) {
    if (asan_unpoison) {
        asan_unpoison(memory, size);
    } else if (poison_is_watched()) {
        memcheck_ask(MEMCHECK_MAKE_DEFINED, memory, size, 0);
    }
}

void poison_allow_unset(const void *memory, size_t size) {
    poison_allow(memory, size);
    memcheck_ask(MEMCHECK_MAKE_UNDEFINED, memory, size, 0);
}

void poison_add_leak_root(const void *memory, size_t size) {
    if (lsan_register) {
        lsan_register(memory, size);
    }
}

void poison_remove_leak_root(const void *memory, size_t size) {
    if (lsan_unregister) {
        lsan_unregister(memory, size);
    }
}
