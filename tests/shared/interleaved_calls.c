/* Each of these makes a few calls that are right under any order of the threads, and notes what they hold. A
 * hold is noted after it has begun, and struck out before it ends. */

#include "interleaved.h"
#include "memory/system.h"

#include "support/require.h"

#include <sys/wait.h>
#include <unistd.h>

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

/* Epochs are closed meanwhile, so the thread may lag when it goes on. */
static void nap(player *self) {
    (void)self;
    for (size_t left = choose_below(&w.source, 8); left > 0; left--) {
        turns_wait();
    }
}

static item *begin_item(item *fresh, bool is_typed) {
    require(fresh || w.is_scarce);
    if (fresh) {
        fresh->serial = ++w.serials;
        fresh->is_typed = is_typed;
    }
    return fresh;
}

item *new_item(size_t size, gc_finalizer finalizer) {
    const bool is_typed = choose_below(&w.source, 4) < w.typed_quarters;
    item *const fresh = begin_item(is_typed ? gc_make(item) : gc_calloc(1, size, NULL, finalizer), is_typed);
    if (fresh && is_typed && finalizer) {
        gc_set_finalizer(fresh, finalizer);
    }
    return fresh;
}

static void allocate(player *self) {
    note_held(self, new_item(choose_one_in(&w.source, 16) ? 2000 : sizeof(item), NULL));
}

/* Their runs come from the thread's stock, and go back to it if they die young. */
static void allocate_large(player *self) {
    static const size_t sizes[] = {16000, 16000, 20000};
    for (size_t left = choose_below(&w.source, 3); left > 0; left--) {
        GC_SCOPE;
        new_item(CHOOSE_FROM(&w.source, sizes), NULL);
    }
    note_held(self, new_item(CHOOSE_FROM(&w.source, sizes), NULL));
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

static void watch(player *self) {
    item *const target = any_held(self);
    if (target) {
        gc_compare_exchange(target, &target->ref, NULL, gc_weak_ref_new(target, NULL));
        gc_exchange(NULL, &w.refs[any_place()], gc_load(&target->ref));
    }
}

static void read_weakly(player *self) {
    gc_weak_ref *const ref = gc_load(&w.refs[any_place()]);
    note_held(self, ref ? gc_weak_ref_get(ref) : NULL);
}

static void use_ephemerons(player *self) {
    item *const key = any_held(self);
    if (key && choose_one_in(&w.source, 2)) {
        gc_ephemerons_put(w.pairs, key, held_or_null(self));
    } else if (key) {
        item *const value = gc_ephemerons_get(w.pairs, key);
        if (key->was_dead) {
            note_revival(value);
        }
        note_held(self, value);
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

/* `item->slot = head`, and then `head = item`, with a move or a copy. */
static void push_by_slots(player *self) {
    item *const pushed = any_held(self);
    lock();
    const size_t place = any_place();
    gc_slot *const head = &w.slots[place];
    if (pushed && !pushed->is_typed) {
        w.by_slots[place] = refer_to(NULL);
        if (choose_one_in(&w.source, 2)) {
            gc_slot_move(&pushed->slot, head, head->pointer);
        } else {
            gc_slot_copy(&pushed->slot, head, head->pointer);
        }
        gc_slot_set(head, pushed);
        w.by_slots[place] = refer_to(head->pointer);
    }
    unlock();
}

/* `head = std::move(head->slot)`, in which the target may be all that holds the source. */
static void pop_by_slots(player *self) {
    (void)self;
    lock();
    const size_t place = any_place();
    item *const popped = w.slots[place].pointer;
    if (popped && !popped->is_typed) {
        void *const next = popped->slot.pointer;
        w.by_slots[place] = refer_to(NULL);
        gc_slot_move(&w.slots[place], &popped->slot, next);
        require(w.slots[place].pointer == next);
        w.by_slots[place] = refer_to(next);
    }
    unlock();
}

static void assign_root(item **field, reference *noted, item *now) {
    *noted = refer_to(NULL);
    gc_assign(field, now);
    *noted = refer_to(now);
}

static void use_global(player *self) {
    lock();
    const size_t place = any_place();
    if (choose_one_in(&w.source, 2)) {
        note_held(self, gc_keep(w.globals[place]));
    } else {
        assign_root(&w.globals[place], &w.by_globals[place], held_or_null(self));
    }
    unlock();
}

/* Most are the thread's own. Another's local lasts while that has a borrower, and is known to be a local once
 * that has assigned it. */
static void use_local(player *self) {
    player *const owner =
        choose_one_in(&w.source, 4) ? &w.players[choose_below(&w.source, TURN_THREADS)] : self;
    lock();
    owner->borrowers++;
    if (owner->local && choose_one_in(&w.source, 2)) {
        note_held(self, gc_keep(*owner->local));
    } else if (owner == self || owner->has_assigned_local) {
        assign_root(owner->local, &owner->by_local, held_or_null(self));
        owner->has_assigned_local = true;
    }
    owner->borrowers--;
    unlock();
}

static void resume_coroutine(player *self) {
    lock();
    const size_t place = any_place();
    if (choose_one_in(&w.source, 2)) {
        note_held(self, gc_keep(w.by_coroutines[place].address));
    } else {
        item *const kept = held_or_null(self);
        w.by_coroutines[place] = refer_to(NULL);
        gc_stack_use(w.coroutines[place]);
        gc_scope_reset(kept);
        gc_stack_use(NULL);
        w.by_coroutines[place] = refer_to(kept);
    }
    unlock();
}

/* A young object with no type gets its links in one pass. */
static void copy_into_new(player *self) {
    item *const values[] = {any_held(self), held_or_null(self), held_or_null(self), any_held(self),
                            any_held(self)};
    const size_t count = 1 + choose_below(&w.source, COUNT_OF(values));
    GC_SCOPE;
    void *const copy = gc_calloc(count, sizeof(void *), NULL, NULL);
    if (copy) {
        gc_copy(copy, (const void *)values, count);
        /* The child of a fork could not release it. */
        lock();
        gc_release(gc_hold(copy, NULL));
        unlock();
    }
}

/* Other threads may allocate between the move and the stores, and must not be given the old address. */
static void resize(player *self) {
    static const size_t sizes[] = {16, 16, 200, 200, 2000, 3000, 20000};
    item *const held = held_or_null(self);
    item *const owner = held ? held : w.shelf;
    buffer *const bytes = &owner->bytes;
    lock();
    w.resizing = bytes;
    uint64_t *const moved = gc_realloc(bytes->start, CHOOSE_FROM(&w.source, sizes), NULL);
    require(moved || w.is_scarce);
    if (moved) {
        require(!bytes->start || *moved == bytes->stamp);
        *moved = bytes->stamp = ++w.serials;
        if (choose_one_in(&w.source, 2)) {
            turns_wait();
        }
        gc_store(owner, bytes.start, moved);
        gc_assign(&bytes->inside, moved + 1);
    }
    w.resizing = NULL;
    unlock();
}

static void make_in_field(player *self) {
    item *const parent = any_held(self);
    if (parent) {
        lock();
        item *const prev = parent->guarded;
        if (begin_item(gc_make_in(parent, guarded, item), true)) {
            note_held(self, prev);
        }
        unlock();
    }
}

/* The copy gives up what only one item may have. */
static void clone_item(player *self) {
    item *const original = any_held(self);
    if (!original || !original->is_typed) {
        return;
    }
    lock();
    item *const copy = begin_item(gc_clone(original, sizeof *original), true);
    if (copy) {
        gc_store(copy, ref, NULL);
        gc_store(copy, row, NULL);
        gc_copy(&copy->bytes, NULL, 2);
        copy->was_dead = false;
        note_held(self, copy);
    }
    unlock();
}

/* Other threads may be exchanging the fields that it reads. */
static void copy_raced(player *self) {
    const item *const source = any_held(self);
    item *const copy = source && source->is_typed ? begin_item(gc_make(item), true) : NULL;
    if (copy) {
        gc_copy((void *)copy->raced, (const void *)source->raced, FIELDS);
        note_held(self, copy);
    }
}

static void change_row(player *self) {
    item *const owner = any_held(self);
    if (!owner) {
        return;
    }
    const size_t length =
        row_spots[ADJACENT_SPOTS - 1 + choose_below(&w.source, COUNT_OF(row_spots) - ADJACENT_SPOTS + 1)] + 1;
    const size_t way = choose_below(&w.source, 3);
    lock();
    w.changing_row = owner;
    item **const row = !owner->row || way == 0 ? gc_array(item *, length)
                       : way == 1              ? (item **)gc_clone((void *)owner->row, length * sizeof *row)
                                  : (item **)gc_realloc((void *)owner->row, length * sizeof *row, NULL);
    require(row || w.is_scarce);
    if (row) {
        gc_store(owner, row, row);
        owner->row_length = length;
    }
    w.changing_row = NULL;
    unlock();
}

static void use_row(player *self) {
    const item *const owner = any_held(self);
    const item *const other = any_held(self);
    const size_t spot = CHOOSE_FROM(&w.source, row_spots);
    lock();
    item **const row = owner ? owner->row : NULL;
    item **const field = row ? &row[spot < owner->row_length ? spot : 0] : NULL;
    switch (row ? choose_below(&w.source, 6) : SIZE_MAX) {
    case 0:
        note_held(self, gc_load(field));
        break;
    case 1:
        note_held(self, gc_exchange((void *)row, field, held_or_null(self)));
        break;
    case 2:
        gc_copy((void *)(row + spot % 2), (void *)(row + 1 - spot % 2), ADJACENT_SPOTS - 1);
        break;
    case 3:
        gc_copy((void *)row, (void *)other->row, ADJACENT_SPOTS);
        break;
    case 4:
    case 5:
        gc_assign(field, any_held(self));
        break;
    default:
        break;
    }
    unlock();
}

/* As `borrow`, but the first call may find the object while its owner is publishing it. */
static void change_borrowed(player *self) {
    static void (*const changes[])(player *) = {store, exchange, copy_raced, clone_item};
    player *const lender = &w.players[choose_below(&w.source, TURN_THREADS)];
    player borrower = {.held = {refer_to(any_held(lender))}};
    borrower.count = borrower.held[0].address != NULL;
    lender->borrowers++;
    CHOOSE_FROM(&w.source, changes)(&borrower);
    lender->borrowers--;
    for (size_t i = 1; i < borrower.count; i++) {
        note_held(self, borrower.held[i].address);
    }
}

static void finalize(void *object) {
    item *const dead = object;
    if (w.is_ending) {
        return;
    }
    if (!dead->was_dead) {
        check_unreachable(dead);
    }
    if (choose_one_in(&w.source, 3)) {
        note_revival(dead);
        gc_exchange(NULL, &w.table[any_place()], dead);
    }
}

static void arm(player *self) {
    item *const armed = any_held(self);
    if (armed) {
        gc_set_finalizer(armed, choose_one_in(&w.source, 8) ? NULL : finalize);
    }
}

static void destroy(void *object) {
    item *const dead = object;
    require(dead->serial != 0);
    if (!w.is_ending) {
        check_unreachable(dead);
    }
    dead->serial = 0;
    if (dead->is_typed) {
        gc_store(dead, guarded, NULL);
    } else {
        gc_slot_clear(&dead->slot);
    }
}

static void set_destructor(player *self) {
    item *const owner = any_held(self);
    if (owner) {
        gc_set_destructor(owner, destroy);
    }
}

/* A dead object with a finalizer has a trial deletion look at `target`, which may well be alive. */
static void leave_finalizable(player *self) {
    item *const target = any_held(self);
    GC_SCOPE;
    item *const dying = new_item(sizeof(item), finalize);
    if (dying) {
        gc_store(dying, guarded, target);
    }
}

/* Sends a new object that points back to its holder. It stays pending until this thread's next hand-over. */
static void mail_back_pointer(player *self) {
    item *const holder = any_held(self);
    item *const fresh = holder ? new_item(sizeof(item), NULL) : NULL;
    if (fresh) {
        gc_store(fresh, guarded, holder);
        gc_exchange(NULL, &w.table[any_place()], fresh);
        nap(self);
    }
}

static void take_mail(player *self) {
    item *const mailed = gc_load(&w.table[any_place()]);
    lock();
    item *const holder = mailed ? gc_keep(mailed->guarded) : NULL;
    if (holder) {
        gc_store(holder, guarded, mailed);
    }
    unlock();
    note_held(self, mailed);
    gc_step(0);
}

/* Families come and go at the same rate, so threads free them by themselves. Others may take any part. */
static void replace_families(player *self) {
    for (size_t left = 1 + choose_below(&w.source, 8); left > 0; left--) {
        GC_SCOPE;
        item *head = NULL;
        for (size_t members = 1 + choose_below(&w.source, 3); members > 0; members--) {
            item *const added = new_item(sizeof(item), NULL);
            if (added) {
                gc_store(added, guarded, head);
                head = added;
            }
        }
        gc_exchange(NULL, &w.table[any_place()], head);
    }
    /* So few bytes close no epoch, and gc_step would also end it, and free all under the lock. */
    close_epoch();
    (void)self;
}

static void end_thread(player *self) {
    load(self);
    nap(self);
    self->is_ending = !w.is_child;
}

/* The child goes on alone for a while, and then has to be left with nothing. */
static void fork_and_go_on(player *self) {
    enum { CALLS_IN_CHILD = 20 };
    if (w.is_child) {
        return;
    }
    lock();
    const pid_t child = turns_fork();
    unlock();
    if (child == 0) {
        w.is_child = true;
        for (player *other = w.players; other < w.players + TURN_THREADS; other++) {
            *other = other == self ? *self : (player){0};
        }
        self->borrowers = 0;
        self->calls_left = CALLS_IN_CHILD;
        make_calls(self);
        gc_assign(self->local, NULL);
        end_world();
        _exit(0);
    }
    int status = -1;
    require(waitpid(child, &status, 0) == child && status == 0);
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
                                {allocate_large, 8},
                                {load, 24},
                                {exchange, 24},
                                {compare_exchange, 12},
                                {store, 12},
                                {read_guarded, 8},
                                {keep_crowd, 1},
                                {watch, 6},
                                {read_weakly, 6},
                                {use_ephemerons, 4},
                                {use_known_ephemeron, 8},
                                {use_handle, 8},
                                {use_slot, 12},
                                {push_by_slots, 8},
                                {pop_by_slots, 8},
                                {use_global, 8},
                                {use_local, 8},
                                {resume_coroutine, 8},
                                {copy_into_new, 4},
                                {resize, 8},
                                {make_in_field, 8},
                                {clone_item, 4},
                                {copy_raced, 6},
                                {change_row, 8},
                                {use_row, 16},
                                {change_borrowed, 12},
                                {arm, 4},
                                {set_destructor, 4},
                                {leave_finalizable, 6},
                                {mail_back_pointer, 6},
                                {take_mail, 6},
                                {replace_families, 16},
                                {nap, 2},
                                {end_thread, 6},
                                {fork_and_go_on, 1},
                                {collect_minor, 2},
                                {request_major, 2},
                                {collect, 1},
                                {limit_memory, 4}};
const size_t call_kind_count = COUNT_OF(call_kinds);
