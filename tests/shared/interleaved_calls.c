/* Each of these makes a few calls that are right under any order of the threads, and notes what they hold. A
 * hold is noted after it has begun, and struck out before it ends. */
#include "interleaved.h"
#include "memory/system.h"
#include "support/require.h"

static reference refer_to(item *subject) {
    return (reference){subject, subject ? subject->serial : 0};
}

static void note_held(player *self, item *held) {
    if (held && self->count < HELD_MAX) {
        self->held[self->count++] = refer_to(held);
    }
}

static item *any_held(const player *holder) {
    return holder->count ? holder->held[choose_below(&w.source, holder->count)].address : NULL;
}

static item *held_or_null(const player *self) {
    return choose_one_in(&w.source, 3) ? NULL : any_held(self);
}

static size_t any_place(void) {
    return choose_below(&w.source, PLACES);
}

static void lock(void) {
    while (w.is_locked) {
        turns_wait();
    }
    w.is_locked = true;
}

static void unlock(void) {
    w.is_locked = false;
}

static void allocate(player *self) {
    const size_t size = choose_one_in(&w.source, 16) ? 2000 : sizeof(item);
    item *const fresh = gc_calloc(1, size, NULL, NULL);
    require(fresh || w.is_scarce);
    if (fresh) {
        fresh->serial = ++w.serials;
    }
    note_held(self, fresh);
}

static void leave(player *self) {
    while (self->borrowers > 0) {
        turns_wait();
    }
    const reference survivor = refer_to(choose_one_in(&w.source, 8) ? any_held(self) : NULL);
    self->held[0] = survivor;
    self->count = survivor.address != NULL;
    gc_leave(survivor.address);
    gc_enter();
    /* The outer scope has it now, and would keep it for good. */
    if (survivor.address) {
        while (self->borrowers > 0) {
            turns_wait();
        }
        self->count = 0;
        gc_leave();
        gc_scope_clear();
        gc_enter();
    }
}

static item **any_field(item *parent) {
    return parent ? &parent->raced[choose_below(&w.source, FIELDS)] : &w.table[any_place()];
}

static void load(player *self) {
    note_held(self, gc_load(any_field(held_or_null(self))));
}

static void exchange(player *self) {
    item *const parent = held_or_null(self);
    item **const field = any_field(parent);
    note_held(self, gc_exchange(parent, field, held_or_null(self)));
}

static void compare_exchange(player *self) {
    item *const parent = held_or_null(self);
    item **const field = any_field(parent);
    item *const expected = gc_load(field);
    note_held(self, expected);
    if (choose_one_in(&w.source, 2)) {
        turns_wait();
    }
    gc_compare_exchange(parent, field, expected, held_or_null(self));
}

static void store(player *self) {
    item *const parent = any_held(self);
    if (parent) {
        lock();
        item *const prev = parent->guarded;
        item *const now = held_or_null(self);
        gc_store(parent, guarded, now);
        note_held(self, prev == now ? NULL : prev);
        unlock();
    }
}

static void read_guarded(player *self) {
    const item *const parent = any_held(self);
    if (parent) {
        lock();
        note_held(self, gc_keep(parent->guarded));
        unlock();
    }
}

/* As if the other thread had sent it through a pipe, and waited for an answer. */
static void borrow(player *self) {
    player *const lender = &w.players[choose_below(&w.source, TURN_THREADS)];
    item *const lent = any_held(lender);
    lender->borrowers++;
    note_held(self, gc_keep(lent));
    lender->borrowers--;
}

/* Enough to pack the stack, so that the scope has a frame. */
static void keep_crowd(player *self) {
    for (size_t i = 0; i < 130; i++) {
        gc_keep(any_held(self));
    }
}

static void use_weak_ref(player *self) {
    gc_weak_ref **const place = &w.refs[any_place()];
    if (choose_one_in(&w.source, 4)) {
        gc_exchange(NULL, place, gc_weak_ref_new(any_held(self), NULL));
        return;
    }
    gc_weak_ref *const ref = gc_load(place);
    note_held(self, ref ? gc_weak_ref_get(ref) : NULL);
}

static void use_ephemerons(player *self) {
    item *const key = any_held(self);
    if (key && choose_one_in(&w.source, 2)) {
        gc_ephemerons_put(w.pairs, key, held_or_null(self));
    } else if (key) {
        note_held(self, gc_ephemerons_get(w.pairs, key));
    }
}

/* What an ephemeron holds is reachable, so a thread that knows of it may keep it with no weak read. */
static void use_known_ephemeron(player *self) {
    lock();
    const size_t place = any_place();
    if (choose_one_in(&w.source, 2)) {
        note_held(self, gc_keep(w.by_pairs[place].address));
    } else {
        item *const value = held_or_null(self);
        const reference before = w.by_pairs[place];
        w.by_pairs[place] = refer_to(NULL);
        w.by_pairs[place] =
            gc_ephemerons_put(w.pairs, w.keys[place], value) == GC_OK ? refer_to(value) : before;
    }
    unlock();
}

static void use_handle(player *self) {
    lock();
    const size_t place = any_place();
    if (choose_one_in(&w.source, 2)) {
        note_held(self, gc_keep(gc_handle_get(w.handles[place])));
    } else {
        w.by_handles[place] = refer_to(NULL);
        gc_release(w.handles[place]);
        item *const held = held_or_null(self);
        w.handles[place] = held ? gc_hold(held, NULL) : NULL;
        w.by_handles[place] = refer_to(w.handles[place] ? held : NULL);
    }
    unlock();
}

static void use_slot(player *self) {
    lock();
    const size_t place = any_place();
    const size_t from = any_place();
    const size_t way = choose_below(&w.source, 4);
    if (way == 0) {
        note_held(self, gc_keep(w.slots[place].pointer));
    } else if (way == 1 && from != place) {
        w.by_slots[place] = refer_to(NULL);
        gc_slot_copy(&w.slots[place], &w.slots[from], w.slots[from].pointer);
    } else {
        w.by_slots[place] = refer_to(NULL);
        gc_slot_set(&w.slots[place], held_or_null(self));
    }
    w.by_slots[place] = refer_to(w.slots[place].pointer);
    unlock();
}

static void revive(void *object) {
    if (!w.is_ending) {
        gc_exchange(NULL, &w.table[any_place()], (item *)object);
    }
}

static void arm(player *self) {
    item *const armed = any_held(self);
    if (armed) {
        gc_set_finalizer(armed, choose_one_in(&w.source, 4) ? NULL : revive);
    }
}

static void step(player *self) {
    (void)self;
    gc_step(0);
}

static void collect_minor(player *self) {
    (void)self;
    gc_collect_minor();
}

static void request_major(player *self) {
    (void)self;
    gc_request_major();
}

static void collect(player *self) {
    (void)self;
    gc_collect();
}

static void limit_memory(player *self) {
    (void)self;
    if (w.is_scarce) {
        system_fail_nth(choose_below(&w.source, 4), choose_one_in(&w.source, 2));
    }
}

/* The first four are in every run. */
const call_kind call_kinds[] = {{allocate, 24},
                                {leave, 16},
                                {step, 16},
                                {borrow, 8},
                                {load, 24},
                                {exchange, 24},
                                {compare_exchange, 12},
                                {store, 12},
                                {read_guarded, 8},
                                {keep_crowd, 1},
                                {use_weak_ref, 8},
                                {use_ephemerons, 4},
                                {use_known_ephemeron, 8},
                                {use_handle, 8},
                                {use_slot, 12},
                                {arm, 2},
                                {collect_minor, 2},
                                {request_major, 2},
                                {collect, 1},
                                {limit_memory, 4}};
const size_t call_kind_count = COUNT_OF(call_kinds);
