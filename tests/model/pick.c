#include "pick.h"

enum { CROWDED_HEAP = 5000, SMALL_CROWD_BITS = 5 };

/* Half of all picks return to a recent object, since faults need several calls on the same few. */
object *pick_object(model *m) {
    object **const recent = &m->recent[choose_below(&m->source, RECENT_COUNT)];
    if (*recent == NULL || (*recent)->state != REACHABLE || choose_one_in(&m->source, 2)) {
        if (m->reachable.count == 0) {
            return NULL;
        }
        *recent = m->reachable.items[choose_below(&m->source, m->reachable.count)];
    }
    return *recent;
}

object *pick_kind(model *m, object_kind kind) {
    object *const first = pick_object(m);
    if (first == NULL || first->kind == kind) {
        return first;
    }
    const size_t start = choose_below(&m->source, m->reachable.count);
    for (size_t i = 0; i < m->reachable.count; i++) {
        object *const candidate = m->reachable.items[(start + i) % m->reachable.count];
        if (candidate->kind == kind) {
            return candidate;
        }
    }
    return NULL;
}

object *pick_parent(model *m) {
    if (choose_one_in(&m->source, 8)) {
        return &m->root;
    }
    object *parent = pick_object(m);
    if (parent != NULL && parent->kind != WEAK_SET) {
        parent = parent->kind == PLAIN ? parent : pick_kind(m, PLAIN);
    }
    return parent != NULL ? parent : &m->root;
}

object *pick_holder(model *m) {
    return choose_one_in(&m->source, 3) ? NULL : pick_parent(m);
}

size_t pick_size(model *m) {
    if (choose_one_in(&m->source, 8)) {
        const size_t power = (size_t)1 << choose_below(&m->source, m->favours.size_bits);
        const size_t near = power + choose_below(&m->source, 19);
        return near >= 17 ? near - 17 : 0;
    }
    return choose_magnitude(&m->source, m->favours.size_bits);
}

size_t pick_crowd(model *m) {
    /* These options make each allocation cost as much as the heap is large. */
    const bool slow = gc_get_option(GC_OPT_VERIFY) == 1 || gc_get_option(GC_OPT_STRESS) == 1;
    const bool small = slow || m->present.count > CROWDED_HEAP;
    const size_t wanted = m->favours.crowd_bits;
    const size_t bits = small && wanted > SMALL_CROWD_BITS ? SMALL_CROWD_BITS : wanted;
    return 1 + (choose_one_in(&m->source, 4) ? choose_below(&m->source, (size_t)1 << bits)
                                             : choose_magnitude(&m->source, bits));
}
