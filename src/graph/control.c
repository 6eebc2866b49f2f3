#include "graph/control.h"

#include <stdlib.h>

const gc_class *classes_by_number[CLASSES_MAX + 1];

/* A module that is loaded again usually has its classes where they were, and so gets their numbers back. */
bool class_register(gc_class *type) {
    for (uint32_t number = 1; !__atomic_load_n(&type->state, __ATOMIC_ACQUIRE); number++) {
        const gc_class *known = NULL;
        if (number > CLASSES_MAX) {
            return false;
        }
        if (!(known = __atomic_load_n(&classes_by_number[number], __ATOMIC_ACQUIRE))) {
            __atomic_compare_exchange_n(&classes_by_number[number], &known, type, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE);
        }
        if (!known || known == type) {
            __atomic_store_n(&type->state, NODE_OWNED | number << NODE_COUNT_SHIFT, __ATOMIC_RELEASE);
        }
    }
    return true;
}

bool control_pin(gc_control *control) {
    uint32_t weaks = __atomic_load_n(&control->weaks, __ATOMIC_RELAXED);
    while (weaks > 0 && !__atomic_compare_exchange_n(&control->weaks, &weaks, weaks + 1, true,
                                                     __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
    }
    return weaks > 0;
}

/* The word may be unset or poisoned, and another thread may be writing it. */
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

/* payload_remote would poison the node again, under another thread that is reading it without the lock too.
 */
extent control_extent(const gc_control *control) {
    const gc_use *const stored = (const gc_use *)(control + 1);
    if (!control_has(control, GENGC_APART)) {
        return (extent){gengc_unconst(stored), class_size[block_of(control)->size_class] - sizeof *control};
    }
    poison_allow(stored, sizeof(remote_payload));
    const uintptr_t words[] = {use_read(stored), use_read(stored + 1)};
    remote_payload remote;
    memcpy(&remote, words, sizeof remote);
    return (extent){remote.address, remote.capacity};
}

use_scan use_scan_of(const gc_control *control) {
    const bool has_uses = control_has(control, GENGC_HAS_USES) && control_is_living(control);
    const extent object = has_uses ? control_extent(control) : (extent){0};
    return (use_scan){.next = object.address, .end = (gc_use *)((uintptr_t)object.address + object.capacity)};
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

bool control_list_pin(control_list *controls, gc_control *added) {
    if (!control_list_add(controls, added)) {
        return false;
    }
    const bool is_pinned = control_pin(added);
    controls->count -= !is_pinned;
    return is_pinned;
}

control_list control_list_take(control_list *controls) {
    const control_list taken = *controls;
    *controls = (control_list){0};
    return taken;
}

void control_list_free(control_list *controls) {
    free((void *)control_list_take(controls).items);
}
