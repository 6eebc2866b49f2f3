/* For the few words that threads of a shared heap read without its lock, while the lock's holder may write
 * them: the flags of nodes, and the address map.
 *
 * Each is one aligned word, which x86-64 and aarch64 read and write whole, and a writer never changes what a
 * reader with a valid pointer goes by. Atomic types would say so too, but they would keep the compiler from
 * joining reads, and so slow the heaps that are not shared. ThreadSanitizer is told to pass over these reads
 * and no others. */
#ifndef GENGC_BASE_RACING_H
#define GENGC_BASE_RACING_H

#include "base/compiler.h"

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define UNDER_THREAD_SANITIZER 1
#endif
#endif
#if defined(__SANITIZE_THREAD__) && !defined(UNDER_THREAD_SANITIZER)
#define UNDER_THREAD_SANITIZER 1
#endif

#ifdef UNDER_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>

__attribute__((noinline, no_sanitize("thread"), unused)) static uint64_t read_unseen(const void *place,
                                                                                     size_t size) {
    return size == 1   ? *(const volatile uint8_t *)place
           : size == 4 ? *(const volatile uint32_t *)place
                       : *(const volatile uint64_t *)place;
}

#define RACING(type, place) ((type)read_unseen(&(place), sizeof(place)))

static inline uint32_t racing_acquire(const uint32_t *place) {
    const uint32_t value = RACING(uint32_t, *place);
    __tsan_acquire((void *)(uintptr_t)place);
    return value;
}
#else
#define UNDER_THREAD_SANITIZER 0
#define RACING(type, place) (place)

/* The reader also sees all that came before the release store of the value. */
ALWAYS_INLINE uint32_t racing_acquire(const uint32_t *place) {
    return __atomic_load_n(place, __ATOMIC_ACQUIRE);
}
#endif

#endif
