#include "graph/control.h"

#include <stdlib.h>

bool control_pin(gc_control *control) {
    uint32_t weaks = __atomic_load_n(&control->weaks, __ATOMIC_RELAXED);
    while (weaks > 0 && !__atomic_compare_exchange_n(&control->weaks, &weaks, weaks + 1, true,
                                                     __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
    }
    return weaks > 0;
}

/* The word may be unset, or in a part of the object that a container has poisoned. */
#if UNDER_THREAD_SANITIZER || defined(GENGC_IS_SANITIZED)
__attribute__((noinline, no_sanitize("thread", "address")))
#endif
static uintptr_t
use_read(const gc_use *use) {
    return *(const volatile uintptr_t *)&use->bits;
}

static uintptr_t use_decode(const gc_use *use, bool is_watched) {
    const uintptr_t decoded = use_read(use) - gengc_key_of(use);
    if (UNLIKELY(is_watched)) {
        uintptr_t defined = decoded;
        poison_allow(&defined, sizeof defined);
        return defined;
    }
    return decoded;
}

use_scan use_scan_of(const gc_control *control) {
    gc_use *const first = gengc_object_of(control);
    const bool has_uses = control_class(control)->has_uses && control_is_living(control);
    return (use_scan){.next = first, .end = first + (has_uses ? control->words : 0)};
}

bool use_scan_next(use_scan *scan) {
    enum { ADDRESS_BITS = 48 };
    const bool is_watched = poison_is_watched();
    for (gc_use *use = scan->next; use < scan->end; use++) {
        const uintptr_t decoded = use_decode(use, is_watched);
        if (decoded >> ADDRESS_BITS == 0) {
            *scan = (use_scan){use + 1, scan->end, use, decoded & ~(uintptr_t)GENGC_USE_OF_PART,
                               decoded & GENGC_USE_OF_PART};
            return true;
        }
    }
    scan->next = scan->end;
    return false;
}

bool use_leads_to(gc_use *use, const gc_control *target) {
    const uintptr_t decoded = use_decode(use, poison_is_watched());
#if !UNDER_THREAD_SANITIZER
    atomic_thread_fence(memory_order_acquire);
#endif
    if (tsan_acquire) {
        tsan_acquire(use);
    }
    return (decoded & ~(uintptr_t)GENGC_USE_OF_PART) == (uintptr_t)target;
}

void *array_with_room(void *items, size_t count, size_t *capacity, size_t item_size) {
    enum { FIRST_CAPACITY = 64 };
    if (count < *capacity) {
        return items;
    }
    KEEP_ERRNO;
    const size_t larger = max_size(2 * count, FIRST_CAPACITY);
    void *const moved = system_injects_failure() ? NULL : realloc(items, larger * item_size);
    *capacity = moved ? larger : *capacity;
    return moved;
}

bool control_list_add(control_list *controls, gc_control *added) {
    gc_control **const items =
        array_with_room((void *)controls->items, controls->count, &controls->capacity, sizeof added);
    if (items) {
        controls->items = items;
        items[controls->count++] = added;
    }
    return items != NULL;
}

control_list control_list_take(control_list *controls) {
    const control_list taken = *controls;
    *controls = (control_list){0};
    return taken;
}

void control_list_free(control_list *controls) {
    free((void *)control_list_take(controls).items);
}
