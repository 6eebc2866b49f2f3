#include "weak/ownership.h"

/* A pin keeps the memory of a destroyed object, so large ones are looked at sooner. */
static const size_t young_bytes_max = 256 * KIB;
/* After each look in vain, twice as much is allocated unrecorded, from this on. */
static const size_t unrecorded_bytes_min = 32 * KIB;
enum { DOUBLINGS_MAX = 8 };

static pthread_mutex_t posting_lock = PTHREAD_MUTEX_INITIALIZER;

void ownership_lock(void) {
    pthread_mutex_lock(&posting_lock);
}

void ownership_unlock(void) {
    pthread_mutex_unlock(&posting_lock);
}

void ownership_init(ownership_state *ownership, mutator_state *mutator, uint32_t home) {
    ownership->mutator = mutator;
    ownership->first_word = (uint64_t)home << GENGC_HOME_SHIFT | 1;
    mutator_set_home(mutator, home);
}

/* They are read without the lock. */
void ownership_set_hooks(ownership_state *ownership, const ownership_hooks *hooks) {
    if (!ownership->hooks) {
        ownership->hooks = hooks;
    }
}

void ownership_add_flags(ownership_state *ownership, uint64_t flags) {
    atomic_fetch_or(&ownership->first_word, flags);
}

/* ---- Posting. */

static void count_posted(ownership_state *ownership) {
    const control_list *const posted = ownership->posted;
    atomic_store_explicit(&ownership->changes,
                          posted[POSTED_DROP].count + posted[POSTED_UNUSED].count + posted[POSTED_FREE].count,
                          memory_order_relaxed);
    atomic_store_explicit(&ownership->waiting, posted[POSTED_DOOMED].count + posted[POSTED_SUSPECT].count,
                          memory_order_relaxed);
}

bool ownership_post(ownership_state *ownership, posted_kind kind, gc_control *control) {
    ownership_lock();
    const bool has_ended = ownership->has_ended;
    if (!has_ended) {
        control_list_add(&ownership->posted[kind], control);
        count_posted(ownership);
    }
    ownership_unlock();
    if (has_ended && kind == POSTED_FREE) {
        ownership_release(ownership);
    }
    return !has_ended || kind == POSTED_FREE;
}

void ownership_post_suspects(ownership_state *ownership, control_list suspects) {
    control_list *const posted = &ownership->posted[POSTED_SUSPECT];
    ownership_lock();
    if (!posted->items) {
        *posted = control_list_take(&suspects);
    }
    while (suspects.count > 0 && control_list_add(posted, suspects.items[suspects.count - 1])) {
        suspects.count--;
    }
    count_posted(ownership);
    ownership_unlock();
    ownership_unpin_all(ownership, suspects);
}

gc_control *ownership_take(ownership_state *ownership, posted_kind kind) {
    control_list *const posted = &ownership->posted[kind];
    ownership_lock();
    gc_control *const taken = posted->count > 0 ? posted->items[--posted->count] : NULL;
    if (!taken) {
        control_list_free(posted);
    }
    count_posted(ownership);
    ownership_unlock();
    return taken;
}

control_list ownership_take_suspects(ownership_state *ownership) {
    ownership_lock();
    const control_list taken = control_list_take(&ownership->posted[POSTED_SUSPECT]);
    count_posted(ownership);
    ownership_unlock();
    return taken;
}

/* ---- Control blocks. */

gc_control *ownership_new_proxy(ownership_state *ownership) {
    gc_control *const proxy = space_alloc(&ownership->mutator->graph->space, sizeof *proxy);
    if (proxy) {
        *proxy = (gc_control){(ownership_first_word(ownership) - 1) | GENGC_APART, .weaks = 1};
        ownership->proxies++;
    }
    return proxy;
}

void ownership_free(ownership_state *ownership, gc_control *control) {
    if (control_is_proxy(control)) {
        ownership->proxies--;
        space_free(&ownership->mutator->graph->space, control, sizeof *control);
    } else {
        owned_free(&mutator_of_call(ownership->mutator)->nursery, control);
    }
}

void ownership_unpin(ownership_state *ownership, gc_control *control) {
    if (gengc_change_weaks(control, -1) == 1) {
        ownership_free(ownership, control);
    }
}

void ownership_unpin_all(ownership_state *ownership, control_list pinned) {
    for (size_t i = 0; i < pinned.count; i++) {
        ownership_unpin(ownership, pinned.items[i]);
    }
    control_list_free(&pinned);
}

/* ---- Young objects. Most cycles die soon after they are made, and are found by a look at the latest few
 * hundred objects. A program that makes none soon has under one object in a hundred looked at. */

void ownership_gather_young(ownership_state *ownership, owned_state *owned) {
    for (size_t i = 0; i < owned->recorded_count; i++) {
        if (!control_list_add(&ownership->young, owned->recorded[i])) {
            ownership_unpin(ownership, owned->recorded[i]);
        }
    }
    ownership->young_bytes += owned->recorded_bytes;
    owned_forget_recorded(owned);
}

control_list ownership_take_young(ownership_state *ownership) {
    ownership_gather_young(ownership, &ownership->mutator->owned);
    ownership_gather_young(ownership, &mutator_of_call(ownership->mutator)->owned);
    ownership->young_bytes = 0;
    return control_list_take(&ownership->young);
}

bool ownership_young_are_due(const ownership_state *ownership) {
    return ownership->young.count >= OWNED_PER_LOOK || ownership->young_bytes >= young_bytes_max;
}

/* The latest objects may be of a request that is still under way, so they get a second look. */
control_list ownership_take_due_young(ownership_state *ownership, uint64_t allocated) {
    enum { LOOKED_AT_AGAIN = OWNED_PER_LOOK / 4 };
    ownership_gather_young(ownership, &mutator_of_call(ownership->mutator)->owned);
    if (!ownership_young_are_due(ownership)) {
        return (control_list){0};
    }
    const unsigned in_vain = atomic_fetch_add_explicit(&ownership->fruitless_looks, 1, memory_order_relaxed);
    ownership->allocated_when_recording =
        allocated + (in_vain > 0 ? unrecorded_bytes_min << min_size(in_vain, DOUBLINGS_MAX) : 0);
    const control_list due = ownership_take_young(ownership);
    const size_t again = in_vain > 0 ? 0 : min_size(due.count / 2, LOOKED_AT_AGAIN);
    for (size_t i = due.count - again; i < due.count; i++) {
        if (control_is_living(due.items[i])) {
            control_list_pin(&ownership->young, due.items[i]);
        }
    }
    return due;
}

bool ownership_wants_young(const ownership_state *ownership, uint64_t allocated) {
    return atomic_load_explicit(&ownership->fruitless_looks, memory_order_relaxed) == 0 ||
           allocated >= ownership->allocated_when_recording;
}

/* ---- The end of the heap. */

void ownership_end(ownership_state *ownership, void (*bury)(gc_heap *heap)) {
    usage_state *const usage = &ownership->mutator->graph->usage;
    owned_report(&ownership->mutator->owned, usage);
    ownership_lock();
    ownership->has_ended = true;
    ownership->survivors = (size_t)usage->owned_objects + ownership->proxies + 1;
    ownership->bury = bury;
    ownership_unlock();
}

void ownership_release(ownership_state *ownership) {
    ownership_lock();
    const bool is_last = --ownership->survivors == 0;
    ownership_unlock();
    if (is_last) {
        ownership->bury(ownership->mutator->heap);
    }
}
