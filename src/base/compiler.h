/* What the language lacks: hints to the compiler, and arithmetic on sizes and bits. */
#ifndef GENGC_BASE_COMPILER_H
#define GENGC_BASE_COMPILER_H

#include <errno.h>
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

#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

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

/* In these two, `step` is a power of two. */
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

#endif
