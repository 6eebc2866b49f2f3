#include "memory/poison.h"

#include "base/compiler.h"
#include "memory/memcheck.h"

#include <stdatomic.h>

#define SANITIZER_HOOK(name, symbol)                                                                         \
    extern void name(const volatile void *memory, size_t size) __asm__(symbol)                               \
        __attribute__((weak, visibility("default")))

SANITIZER_HOOK(asan_poison, "__asan_poison_memory_region");
SANITIZER_HOOK(asan_unpoison, "__asan_unpoison_memory_region");
SANITIZER_HOOK(lsan_register, "__lsan_register_root_region");
SANITIZER_HOOK(lsan_unregister, "__lsan_unregister_root_region");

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
