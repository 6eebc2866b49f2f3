/* The link set against an array that says how often each cell is a member. */
#include "bare_space.h"

#include "graph/link_set.h"

#include <criterion/criterion.h>
#include <string.h>

/* The members lie in several chunks, some close together and some far apart. */
enum { CELLS = 6000 };

static space_state *memory;
static link_set set;
static void *cells[CELLS];
static uint64_t times[CELLS];
static uint64_t met[CELLS];

static void open_cells(void) {
    memory = space_open();
    for (size_t at = 0; at < CELLS; at++) {
        require(pool_take_nodes(memory, class_of_payload(at % 2 ? 16 : 4000), &cells[at], 1) == 1);
        *(size_t *)cells[at] = at;
    }
}

static void add(size_t at) {
    const uint64_t failures = system_failures();
    const bool added = link_set_change_bits(memory, &set, id_of(NULL), id_of(cells[at])) ||
                       link_set_add(memory, &set, id_of(cells[at]));
    require(added || system_failures() > failures);
    times[at] += added;
}

static void remove_one(size_t at) {
    const bool removed = link_set_change_bits(memory, &set, id_of(cells[at]), id_of(NULL)) ||
                         link_set_remove(memory, &set, id_of(cells[at]));
    require(removed == (times[at] > 0));
    times[at] -= times[at] > 0;
}

static void note_met(const link_batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        met[*(const size_t *)cell_at(space_map(memory), batch->ids[i])] += batch->times;
    }
}

static void compare(void) {
    memset(met, 0, sizeof met);
    link_batch batch;
    size_t ids = 0;
    for (link_set_cursor cursor = {0}; link_set_next(memory, &set, &cursor, &batch); ids += batch.count) {
        note_met(&batch);
    }
    require(memcmp(met, times, sizeof met) == 0);
    require(set.members + set.repeated_members == ids);
}

static void take_all_and_close(void) {
    memset(met, 0, sizeof met);
    link_batch batch;
    for (link_set_cursor cursor = {0}; link_set_take_next(memory, &set, &cursor, &batch);) {
        note_met(&batch);
    }
    cr_assert_arr_eq(met, times, sizeof met);
    cr_assert(set.members == 0 && set.repeated_members == 0 && raw_blocks_in_use(memory) == 0);
    space_destroy(memory);
}

Test(link_set, counts_its_members_while_allocations_fail, .init = open_cells) {
    for (size_t round = 0; round < 10; round++) {
        for (size_t i = 0; i < 3 * CELLS; i++) {
            system_fail_nth(random_below(4), false);
            (random_below(100) < (round % 3 ? 5 : 80) ? add : remove_one)(random_below(CELLS));
        }
        compare();
    }
    cr_assert_gt(system_failures(), 0);
    take_all_and_close();
}

Test(link_set, add_once_makes_no_repeat, .init = open_cells) {
    cr_assert_eq(link_set_add_once(memory, &set, id_of(cells[1])), SET_ADDED);
    cr_assert_eq(link_set_add_once(memory, &set, id_of(cells[1])), SET_WAS_MEMBER);
    times[1] = 1;
    take_all_and_close();
}

Test(link_set, walk_meets_each_member_that_stays, .init = open_cells) {
    for (size_t at = 0; at < CELLS; at += 5) {
        add(at);
    }
    link_batch batch;
    size_t steps = 0;
    for (link_set_cursor cursor = {0}; link_set_next(memory, &set, &cursor, &batch); steps++) {
        note_met(&batch);
        for (size_t i = 0; i < 100; i++) {
            (steps / 100 % 3 ? remove_one : add)(random_below(CELLS / 5) * 5 + 1 + random_below(4));
        }
    }
    for (size_t at = 0; at < CELLS; at += 5) {
        require(met[at] >= 1);
    }
    take_all_and_close();
}

/* Members 0, 200, 400 and so on stay, while all others go at some point of the walk. */
Test(link_set, walk_meets_the_members_that_move_out_of_bitmaps, .init = open_cells) {
    for (size_t steps_before = 0; steps_before < 4000; steps_before = steps_before * 3 / 2 + 1) {
        for (size_t at = 0; at < CELLS; at++) {
            if (times[at] == 0) {
                add(at);
            }
        }
        cr_assert_not_null(set.bitmaps);
        memset(met, 0, sizeof met);
        link_set_cursor cursor = {0};
        link_batch batch;
        for (size_t step = 0; step < steps_before && link_set_next(memory, &set, &cursor, &batch); step++) {
            note_met(&batch);
        }
        for (size_t at = 0; at < CELLS; at++) {
            if (at % 200 != 0) {
                remove_one(at);
            }
        }
        while (link_set_next(memory, &set, &cursor, &batch)) {
            note_met(&batch);
        }
        for (size_t at = 0; at < CELLS; at += 200) {
            require(met[at] >= 1);
        }
        cr_assert_leq(link_set_bytes(&set), 2 * set.members * TABLE_KEY_BYTES);
        for (size_t at = 0; at < CELLS; at += 200) {
            remove_one(at);
        }
    }
    link_set_clear(memory, &set);
    take_all_and_close();
}
