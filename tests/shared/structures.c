/* Lock-free structures on real threads, more of them than there are cores, while one more keeps collecting.
 * With a number of seconds it goes round for that long, as a soak. */
#include "crowd.h"
#include "support/arguments.h"

#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 6, SLOTS = 64 };

typedef struct cell {
    struct cell *next;
    uint64_t *boxed; /* a child that has the value again */
    uint64_t value;
} cell;
GC_TYPE(cell, next, boxed);

static uint64_t rounds = 3000;
static _Atomic uint64_t put_in, taken_out, finalized, armed;
static atomic_bool is_over;
static bool has_types; /* then most cells are typed, and so is the table */

static cell *cell_new(uint64_t value) {
    cell *const made = has_types && value % 7 != 3 ? gc_make(cell) : gc_new(cell);
    made->value = value;
    gc_malloc_in(made, boxed, value % 50 == 0 ? 3000 : sizeof value);
    *made->boxed = value;
    return made;
}

static uint64_t value_of(const cell *read) {
    require(*read->boxed == read->value);
    return read->value;
}

static cell *top;

static void use_stack(size_t index) {
    for (uint64_t i = 1; i <= rounds; i++) {
        GC_SCOPE;
        cell *const pushed = cell_new(index * rounds + i);
        cell *below = NULL;
        do {
            below = gc_load(&top);
            gc_exchange(pushed, &pushed->next, below);
        } while (!gc_compare_exchange(NULL, &top, below, pushed));
        put_in += pushed->value;
        cell *popped = NULL;
        do {
            popped = gc_load(&top);
        } while (!gc_compare_exchange(NULL, &top, popped, gc_load(&popped->next)));
        taken_out += value_of(popped);
    }
}

/* The queue of Michael and Scott. */
static cell *head, *tail;

static void enqueue(cell *added) {
    for (bool is_in = false; !is_in;) {
        cell *const last = gc_load(&tail);
        is_in = gc_compare_exchange(last, &last->next, NULL, added);
        gc_compare_exchange(NULL, &tail, last, gc_load(&last->next));
    }
}

static const cell *dequeue(void) {
    for (;;) {
        cell *const first = gc_load(&head);
        cell *const second = gc_load(&first->next);
        if (second && gc_compare_exchange(NULL, &head, first, second)) {
            return second;
        }
    }
}

static void use_queue(size_t index) {
    for (uint64_t i = 1; i <= rounds; i++) {
        GC_SCOPE;
        enqueue(cell_new(index * rounds + i));
        put_in += index * rounds + i;
        taken_out += value_of(dequeue());
    }
}

/* Each slot has a counter, in a cycle that only a major can free. */
static cell **table;

static void use_table(size_t index) {
    for (uint64_t i = 0; i < rounds; i++) {
        GC_SCOPE;
        cell **const slot = &table[(index * 7 + i * i) % SLOTS];
        for (bool is_counted = false; !is_counted;) {
            cell *const before = gc_load(slot);
            cell *const after = cell_new(before ? value_of(before) + 1 : 1);
            gc_store(after, next, i % 2 ? after : NULL);
            is_counted = gc_compare_exchange((void *)table, slot, before, after);
        }
        put_in++;
    }
}

/* A young object goes as a bare address, and its maker's scope holds it until the answer comes. */
static int there[THREADS / 2][2], back[THREADS / 2][2];

static void use_pipe(size_t index) {
    const size_t pair = index / 2;
    for (uint64_t i = 1; i <= rounds / 8; i++) {
        GC_SCOPE;
        cell *sent = NULL;
        char answer = 0;
        if (index % 2 == 0) {
            sent = cell_new(i);
            put_in += i;
            require(write(there[pair][1], (void *)&sent, sizeof sent) == sizeof sent);
            cell_new(0);
            require(read(back[pair][0], &answer, 1) == 1);
        } else {
            require(read(there[pair][0], (void *)&sent, sizeof sent) == sizeof sent);
            cell *const wrapper = cell_new(0);
            gc_store(wrapper, next, sent);
            require(write(back[pair][1], &answer, 1) == 1);
            gc_collect_minor();
            taken_out += value_of(wrapper->next);
        }
    }
}

static gc_weak_map *interned;

static void count_death(void *object) {
    value_of(object);
    finalized++;
}

static void use_weak_map(size_t index) {
    for (uint64_t i = 0; i < rounds; i++) {
        GC_SCOPE;
        const uint64_t key = (index + i) % SLOTS;
        cell *found = gc_weak_map_get(interned, &key, sizeof key);
        if (!found) {
            found = cell_new(key);
            gc_set_finalizer(found, count_death);
            armed++;
            gc_weak_map_put(interned, &key, sizeof key, found);
        }
        cell_new(i);
        require(value_of(found) == key);
    }
}

static void keep_collecting(size_t unused) {
    (void)unused;
    for (unsigned turn = 0; !is_over; turn++) {
        (turn % 4 == 0 ? gc_collect : gc_request_major)();
        gc_step(0);
        usleep(turn % 16 * 200);
    }
}

static void run_beside_collector(void (*work)(size_t index), bool collects) {
    helper collector;
    is_over = !collects;
    helper_start(&collector, keep_collecting, 0);
    crowd_run(THREADS, work);
    is_over = true;
    helper_join(&collector);
}

static void run_all(const char *options, bool collects) {
    require(gc_init_with(options) == GC_OK);
    gc_enter();
    cell *const dummy = cell_new(0);
    gc_exchange(NULL, &head, dummy);
    gc_exchange(NULL, &tail, dummy);
    table = has_types ? gc_array(cell *, SLOTS) : gc_calloc(SLOTS, sizeof *table, NULL, NULL);
    interned = gc_weak_map_new(NULL);

    void (*const uses[])(size_t) = {use_stack, use_queue, use_pipe, use_table, use_weak_map};
    for (size_t i = 0; i < sizeof uses / sizeof *uses; i++) {
        run_beside_collector(uses[i], collects);
    }
    for (size_t i = 0; i < SLOTS; i++) {
        taken_out += table[i] ? value_of(table[i]) : 0;
    }
    require(put_in == taken_out && top == NULL && gc_verify() == 0);

    gc_exchange(NULL, &head, NULL);
    gc_exchange(NULL, &tail, NULL);
    gc_leave();
    require(objects_after_collection() == 0 && finalized == armed);
    gc_exit();
}

int main(int argc, char **argv) {
    static const char *const options[] = {"shared=on", "background=on",
                                          "shared=on,minor=4K,major=64K,max_pause=50us",
                                          "background=on,minor=16K,major=64K,early_free=off"};
    uint64_t seconds = 0;
    require(argc <= 2 && parse_number(argv[1], &seconds));
    gc_on_error(abort_on_error, NULL);
    for (size_t i = 0; i < THREADS / 2; i++) {
        require(pipe(there[i]) == 0 && pipe(back[i]) == 0);
    }
    const time_t end = time(NULL) + (time_t)seconds;
    size_t run = 0;
    for (; run < 8 || time(NULL) < end; run++) {
        has_types = run / 4 % 2 == 1;
        rounds = run < 8 ? rounds : (uint64_t)1000 << run % 7;
        run_all(options[run % 4], run % 3 != 1);
    }
    printf("%zu runs passed\n", run);
    return 0;
}
