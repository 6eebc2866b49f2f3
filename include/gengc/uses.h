/* The use counts that <gengc/gc.hpp> is built on. Nothing here is for a program to name, and a change to the
 * structs needs a new soname. docs/design.md explains them, under "Owned objects". */
#ifndef GENGC_USES_H
#define GENGC_USES_H

#include "gc.h"

#ifdef __has_include
#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define GENGC_IS_ALONE (__libc_single_threaded != 0)
#endif
#endif
#ifndef GENGC_IS_ALONE
#define GENGC_IS_ALONE false
#endif

#ifdef __cplusplus
extern "C" {
#else
#include <stdbool.h>
#endif

typedef struct gc_class {
    void (*destroy)(void *object); /* may be NULL */
    const char *label;
    size_t alignment;
    bool has_uses; /* its objects start with GENGC_HAS_USES */
    /* The object is the storage of a value, such as a container. It goes when that does, whatever the option
     * `finalizers` says, and making it runs no destructor. */
    bool is_part;
    uint32_t state; /* of its objects. It is 0 until the library has seen the class. */
} gc_class;

/* The control block of an object, which takes the place of its node. */
typedef struct __attribute__((may_alias)) gc_control {
    uint64_t word;  /* from the low bits up: the use count, flags, and the number of the heap */
    uint32_t weaks; /* keep the memory. All uses together have one. */
    uint32_t state; /* the library's */
} gc_control;

#define GENGC_FLAG(number) (GENGC_CAST(uint64_t, 1) << (32 + (number)))
/* Its heap is shared, so threads change the count atomically. */
#define GENGC_SHARED GENGC_FLAG(0)
/* Its heap has ended. */
#define GENGC_ORPHANED GENGC_FLAG(1)
/* It may be in a dead cycle, so moving a use of it needs gc_use_await. */
#define GENGC_SUSPECTED GENGC_FLAG(2)
/* A thread is counting its uses, and whoever makes or moves one has to wait. */
#define GENGC_WATCHED GENGC_FLAG(3)
/* It is in a dead cycle, and weak pointers give nothing. */
#define GENGC_EXPIRED GENGC_FLAG(4)
/* The end of the last use is not to run the destructor. */
#define GENGC_DISARMED GENGC_FLAG(5)
/* The C interface knows the object, so it may live with no use. */
#define GENGC_TIED GENGC_FLAG(6)
/* A major has found that nothing of the C interface holds it any more. */
#define GENGC_UNHELD GENGC_FLAG(7)
/* The major under way has to hear if a weak pointer revives it. */
#define GENGC_ON_TRIAL GENGC_FLAG(8)
/* The object does not follow the control block. */
#define GENGC_APART GENGC_FLAG(9)
/* The collector looks for uses in the object. */
#define GENGC_HAS_USES GENGC_FLAG(10)
/* It is shared, and may have weak pointers. Without this flag, the holder of its only use is alone with it.
 */
#define GENGC_WEAKLY_HELD GENGC_FLAG(11)
enum { GENGC_HOME_SHIFT = 44 };

/* One use of an object, wherever it lies: 0, or the address of the control block mixed with the use's own. So
 * the collector can tell a use from any other word, and from a stale copy of one. */
typedef struct gc_use {
    uintptr_t bits;
} gc_use;

/* Added to the control block's address in a use that has no pointer before it, and is never emptied. */
enum { GENGC_USE_OF_PART = 1 };

/* Makes an uninitialised object with one use, which the caller is to write somewhere. NULL on failure. */
GENGC_API gc_control *gc_use_new(size_t size, gc_class *type);
/* Counts one more use of the object that the pointer points into. NULL if there is none. */
GENGC_API gc_control *gc_use_of(const void *pointer);
/* The part with no destructor that the address lies in, or NULL. It counts nothing. */
GENGC_API gc_control *gc_use_storage(const void *address);
GENGC_API const gc_class *gc_use_class(const gc_control *control);
/* For an object whose constructor has thrown. */
GENGC_API void gc_use_disarm(gc_control *control);

/* What the inline functions below leave to the library. */
GENGC_API void *gc_use_object(const gc_control *control);
GENGC_API bool gc_use_may_count(gc_control *control); /* on this thread */
GENGC_API bool gc_use_confirm(gc_control *control);   /* a use that has been counted, or takes it back */
GENGC_API bool gc_use_revive(gc_control *control);
GENGC_API void gc_use_await(gc_control *control);
GENGC_API void gc_use_drop(gc_control *control);
GENGC_API void gc_use_end(gc_control *control);  /* the last use has gone */
GENGC_API void gc_use_free(gc_control *control); /* and the last weak */

#ifdef __cplusplus
}
#endif

GENGC_INLINE uint64_t gengc_word_of(const gc_control *control) {
    return __atomic_load_n(&control->word, __ATOMIC_RELAXED);
}

GENGC_INLINE void *gengc_object_of(const gc_control *control) {
    return GENGC_UNLIKELY(gengc_word_of(control) & GENGC_APART) ? gc_use_object(control)
                                                                : gengc_unconst(control + 1);
}

GENGC_INLINE uint32_t gengc_uses_in(uint64_t word) {
    return GENGC_CAST(uint32_t, word);
}

GENGC_INLINE uintptr_t gengc_key_of(const gc_use *use) {
    return GENGC_ADDRESS(use) * 0x9e3779b97f4a7c15U;
}

GENGC_INLINE bool gengc_is_own(const gengc_mutator *mutator, uint64_t word) {
    return word >> GENGC_HOME_SHIFT == mutator->home;
}

/* Whether no other thread can be changing the count. One that has no business with the heap posts its change
 * there instead. */
GENGC_INLINE bool gengc_counts_plainly(uint64_t word) {
    return GENGC_IS_ALONE ||
           ((word & GENGC_SHARED) == 0 && GENGC_TRY(gengc_is_own(gengc_current(), word)) != 0);
}

/* Counts one more use, for a caller that has one. False after a report.
 *
 * Reading the word just before an atomic change of it is slow, so a thread with no heap of its own changes it
 * first. If that was not allowed, the process is about to abort. */
GENGC_INLINE bool gengc_use_add(gc_control *control) {
    if (GENGC_IS_ALONE || GENGC_TRY(gengc_current()->home) != 0) {
        const uint64_t word = gengc_word_of(control);
        if (GENGC_LIKELY((word & GENGC_ORPHANED) == 0 && gengc_counts_plainly(word))) {
            __atomic_store_n(&control->word, word + 1, __ATOMIC_RELAXED);
            return true;
        }
    }
    return GENGC_LIKELY((__atomic_fetch_add(&control->word, 1, __ATOMIC_ACQUIRE) &
                         (GENGC_SHARED | GENGC_ORPHANED | GENGC_WATCHED)) == GENGC_SHARED) ||
           gc_use_confirm(control);
}

/* Comes before a use is moved. A heap that is not shared suspects nothing, so other threads always ask. */
GENGC_INLINE void gengc_use_moves(gc_control *control) {
    if (!GENGC_IS_ALONE) {
        const uint64_t word = gengc_word_of(control);
        if (GENGC_UNLIKELY((word & (GENGC_SHARED | GENGC_SUSPECTED)) != GENGC_SHARED &&
                           !gengc_counts_plainly(word))) {
            gc_use_await(control);
        }
    }
}

/* Comes after a use has been emptied. */
GENGC_INLINE void gengc_use_drop(gc_control *control) {
    uint64_t word = __atomic_load_n(&control->word, __ATOMIC_ACQUIRE);
    if (GENGC_LIKELY(gengc_counts_plainly(word))) {
        __atomic_store_n(&control->word, word - 1, __ATOMIC_RELAXED);
    } else if ((word & GENGC_SHARED) != 0 && (gengc_uses_in(word) > 1 || (word & GENGC_WEAKLY_HELD) != 0)) {
        word = __atomic_fetch_sub(&control->word, 1, __ATOMIC_ACQ_REL);
    } else {
        gc_use_drop(control);
        return;
    }
    if (gengc_uses_in(word) == 1) {
        gc_use_end(control);
    }
}

/* Counts a use for a caller that has only a weak. False if the object is dead. */
GENGC_INLINE bool gengc_use_revive(gc_control *control) {
    const uint64_t unusual =
        GENGC_ORPHANED | GENGC_WATCHED | GENGC_EXPIRED | GENGC_DISARMED | GENGC_TIED | GENGC_ON_TRIAL;
    uint64_t word = gengc_word_of(control);
    while (GENGC_LIKELY((word & unusual) == 0)) {
        if (gengc_uses_in(word) == 0) {
            return false;
        }
        if (gengc_counts_plainly(word)) {
            __atomic_store_n(&control->word, word + 1, __ATOMIC_RELAXED);
            return true;
        }
        if ((word & GENGC_SHARED) == 0) {
            break;
        }
        if (__atomic_compare_exchange_n(&control->word, &word, word + 1, true, __ATOMIC_ACQ_REL,
                                        __ATOMIC_RELAXED)) {
            return true;
        }
    }
    return gc_use_revive(control);
}

/* Adds `change`, and returns how many there were. */
GENGC_INLINE uint32_t gengc_change_weaks(gc_control *control, int change) {
    if (GENGC_IS_ALONE) {
        const uint32_t before = control->weaks;
        control->weaks = before + GENGC_CAST(uint32_t, change);
        return before;
    }
    return __atomic_fetch_add(&control->weaks, GENGC_CAST(uint32_t, change), __ATOMIC_ACQ_REL);
}

GENGC_INLINE void gengc_weak_add(gc_control *control) {
    if ((gengc_word_of(control) & (GENGC_SHARED | GENGC_WEAKLY_HELD)) == GENGC_SHARED) {
        __atomic_fetch_or(&control->word, GENGC_WEAKLY_HELD, __ATOMIC_RELAXED);
    }
    gengc_change_weaks(control, 1);
}

#endif
