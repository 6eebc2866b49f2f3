/* What the language lacks: hints to the compiler, arithmetic on sizes and bits, reads that race, the hooks of
 * the sanitizers, and control of cancellation. */
#ifndef GENGC_BASE_COMPILER_H
#define GENGC_BASE_COMPILER_H

#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
/* On a declaration of data, this lets code in other files reach it without an indirection. */
#define HIDDEN __attribute__((visibility("hidden")))

/* For thread-local variables. The model that takes no call to read needs room that only a library which is
 * loaded at the start is sure to get. */
#ifdef GENGC_PLUGIN
#define TLS_MODEL
#else
#define TLS_MODEL __attribute__((tls_model("initial-exec")))
#endif

/* Has the compiler load from memory again what it needs after this point. It emits no instruction. */
#define FORGET_LOADED_VALUES() __asm__("" ::: "memory")

/* Calls a function with the variable's address when its block ends, even by a C++ exception from a
 * finalizer. */
#define ON_EXIT(function) __attribute__((cleanup(function), unused))

static inline void restore_errno(const int *saved) {
    errno = *saved;
}

/* errno has its present value again when the block ends. */
#define KEEP_ERRNO const int kept_errno ON_EXIT(restore_errno) = errno

#define CONTAINER_OF(pointer, type, field) ((type *)(void *)((char *)(pointer)-offsetof(type, field)))

enum { CACHE_LINE_SIZE = 64 };

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

static inline size_t min_size(size_t left, size_t right) {
    return left < right ? left : right;
}

static inline size_t max_size(size_t left, size_t right) {
    return left > right ? left : right;
}

/* By how much `left` exceeds `right`, which is 0 if it does not. */
static inline size_t excess(size_t left, size_t right) {
    return left > right ? left - right : 0;
}

/* In rounding, `step` is a power of two. */
static inline size_t round_down(size_t value, size_t step) {
    return value & ~(step - 1);
}

static inline size_t round_up(size_t value, size_t step) {
    return round_down(value + step - 1, step);
}

static inline unsigned count_bits(uint64_t bits) {
    return (unsigned)__builtin_popcountll(bits);
}

static inline unsigned lowest_bit(uint64_t bits) {
    return (unsigned)__builtin_ctzll(bits);
}

static inline unsigned highest_bit(uint64_t bits) {
    return 63U - (unsigned)__builtin_clzll(bits);
}

/* RACING is for the few words that threads of a shared heap read without its lock, while the lock's holder
 * may write them: the flags of nodes, and the address map. RACING_READER begins a function all of whose reads
 * are such.
 *
 * Each is one aligned word, which x86-64 and aarch64 read and write whole, and a writer never changes what a
 * reader with a valid pointer goes by. Atomic types would say so too, but they would keep the compiler from
 * joining reads, and so slow the heaps that are not shared. ThreadSanitizer is told to pass over these reads
 * and no others. */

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
#define RACING_READER __attribute__((noinline, no_sanitize("thread"), unused)) static

static inline uint32_t racing_acquire(const uint32_t *place) {
    const uint32_t value = RACING(uint32_t, *place);
    __tsan_acquire((void *)(uintptr_t)place);
    return value;
}
#else
#define UNDER_THREAD_SANITIZER 0
#define RACING(type, place) (place)
#define RACING_READER ALWAYS_INLINE

/* The reader also sees all that came before the release store of the value. */
ALWAYS_INLINE uint32_t racing_acquire(const uint32_t *place) {
    return __atomic_load_n(place, __ATOMIC_ACQUIRE);
}
#endif

/* Functions of the sanitizers' runtimes. Each is NULL unless the program is built with that sanitizer, so the
 * release library serves all of them. */

#define OF_SANITIZER(symbol) __asm__(symbol) __attribute__((weak, visibility("default")))

/* ThreadSanitizer does not see the library's atomics. These tell it that all before a release of the address
 * comes before all that follows a later acquire. */
extern void tsan_release(void *address) OF_SANITIZER("__tsan_release");
extern void tsan_acquire(void *address) OF_SANITIZER("__tsan_acquire");

/* AddressSanitizer may move a function's locals to a frame of a fake stack. While that function runs,
 * asan_real_frame gives about where its real frame lies, and afterwards NULL. */
extern void *asan_current_fake_stack(void) OF_SANITIZER("__asan_get_current_fake_stack");
extern void *asan_real_frame(void *fake_stack, const void *local, void **begin, void **end)
    OF_SANITIZER("__asan_addr_is_in_fake_stack");

/* AddressSanitizer reports any access to poisoned memory. LeakSanitizer looks for pointers in a root region.
 */
extern void asan_poison(const volatile void *memory, size_t size) OF_SANITIZER("__asan_poison_memory_region");
extern void asan_unpoison(const volatile void *memory, size_t size)
    OF_SANITIZER("__asan_unpoison_memory_region");
extern void lsan_register(const volatile void *memory, size_t size)
    OF_SANITIZER("__lsan_register_root_region");
extern void lsan_unregister(const volatile void *memory, size_t size)
    OF_SANITIZER("__lsan_unregister_root_region");

/* pthread_cancel never acts inside the library. Whatever may reach a cancellation point, which is input,
 * output and the program's own code, turns it off meanwhile. */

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

/* Cancellation is off until the block ends. */
#define NO_CANCELLATION                                                                                      \
    const cancellability kept_cancellability ON_EXIT(cancellation_restore) = cancellation_turn_off()

#endif
