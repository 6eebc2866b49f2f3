/* The paged table against a sorted array of keys, each with its value or 0. */
#include "bare_space.h"

#include "memory/table.h"

#include <criterion/criterion.h>

enum { KEYS = 20000 };

static space_state *memory;
static table entries;
static table_key keys[KEYS];
static uint64_t values[KEYS];

static int by_key(const void *left, const void *right) {
    const table_key first = *(const table_key *)left;
    const table_key second = *(const table_key *)right;
    return (first > second) - (first < second);
}

static void open_with(table_key (*key_at)(uint64_t)) {
    memory = space_open();
    for (size_t i = 0; i < KEYS; i++) {
        keys[i] = key_at(i + 1);
    }
    qsort(keys, KEYS, sizeof *keys, by_key);
}

static void put(size_t at) {
    const uint64_t failures = system_failures();
    table_value *const value = table_insert(memory, &entries, keys[at]);
    require((value == NULL) == (system_failures() != failures));
    if (value) {
        require(value->number == values[at]);
        value->number = values[at] = 1 + random_below(1000);
    }
}

static void take(size_t at) {
    require(table_remove(memory, &entries, keys[at]).number == values[at]);
    values[at] = 0;
}

static void compare(void) {
    size_t count = 0;
    table_key cursor = 0;
    for (size_t at = 0; at < KEYS; at++) {
        require(table_get(&entries, keys[at]).number == values[at]);
        if (values[at]) {
            const table_entry *const next = table_next(&entries, cursor);
            require(next && next->key == keys[at] && next->value.number == values[at]);
            cursor = next->key;
            count++;
        }
    }
    require(!table_next(&entries, cursor) && entries.count == count);
}

static void churn(size_t changes, size_t percent_put) {
    for (size_t i = 0; i < changes; i++) {
        (random_below(100) < percent_put ? put : take)(random_below(KEYS));
    }
}

static void empty_and_close(void) {
    system_fail_nth(1, true);
    const uint64_t failures = system_failures();
    for (size_t at = 0; at < KEYS; at++) {
        take(at * 7919 % KEYS);
    }
    compare();
    cr_assert_eq(system_failures(), failures, "a removal allocated");
    cr_assert(!entries.root && raw_blocks_in_use(memory) == 0, "an empty table holds memory");
    space_destroy(memory);
}

static void grow_and_merge(table_key (*key_at)(uint64_t)) {
    open_with(key_at);
    for (size_t round = 0; round < 12; round++) {
        churn(KEYS, round % 6 < 2 ? 90 : 2);
        compare();
    }
    empty_and_close();
}

Test(table, grows_and_merges) {
    grow_and_merge(key_of_number);
}

static table_key key_at_either_end(uint64_t number) {
    return number % 2 ? number : UINT64_MAX - number + 2;
}

Test(table, takes_keys_that_share_long_prefixes) {
    grow_and_merge(key_at_either_end);
}

Test(table, cursor_finds_the_next_key_whatever_changes) {
    open_with(key_of_number);
    churn(KEYS, 100);
    table_key cursor = 0;
    for (size_t at = 0, steps = 0;; at++, steps++) {
        churn(40, steps / 1000 % 2 ? 95 : 1);
        while (at < KEYS && !values[at]) {
            at++;
        }
        const table_entry *const next = table_next(&entries, cursor);
        require(at < KEYS ? next && next->key == keys[at] : !next);
        if (!next) {
            break;
        }
        cursor = next->key;
    }
    empty_and_close();
}

Test(table, failed_insert_changes_nothing) {
    open_with(key_of_number);
    for (size_t at = 0; at < KEYS; at++) {
        for (uint64_t nth = 1; !values[at]; nth++) {
            system_fail_nth(nth, false);
            put(at);
        }
    }
    cr_assert_gt(system_failures(), 100);
    compare();
    empty_and_close();
}
