#include "options/keys.h"

#include "base/compiler.h"

#define SWITCH(key, number, start)                                                                           \
    {                                                                                                        \
        key, FORM_SWITCH, number, .initial = (start), .max = 1, .allowed = "on or off", .words = {           \
            "off",                                                                                           \
            "on"                                                                                             \
        }                                                                                                    \
    }
#define CHOICE(key, number, start, zero, one)                                                                \
    {                                                                                                        \
        key, FORM_CHOICE, number, .initial = (start), .max = 1, .allowed = zero " or " one, .words = {       \
            zero,                                                                                            \
            one                                                                                              \
        }                                                                                                    \
    }
#define LIMIT(key, number)                                                                                   \
    {                                                                                                        \
        key, FORM_LIMIT, number, .max = INT64_MAX,                                                           \
                                 .allowed = "off, a size such as 512M, or a share of memory up to 100%"      \
    }

/* Every default is here, as `initial`. docs/options.md repeats them, and a test compares the two. */
const option_key option_keys[KEY_COUNT] = {
    CHOICE("mode", GC_OPT_MODE, GC_GENERATIONAL, "generational", "incremental"),
    SWITCH("auto", GC_OPT_AUTO, 1),
    {"minor", FORM_THRESHOLD, GC_OPT_MINOR_PERCENT, .initial = 0, .min = 0, .max = 200,
     .allowed = "auto, 1% to 200%, or a size such as 512K", .bytes_option = GC_OPT_MINOR_BYTES},
    {"major", FORM_THRESHOLD, GC_OPT_MAJOR_PERCENT, .initial = 0, .min = 0, .max = 1000,
     .allowed = "auto, 1% to 1000%, or a size such as 64M", .bytes_option = GC_OPT_MAJOR_BYTES},
    {"tenure", FORM_COUNT, GC_OPT_TENURE, .initial = 1, .min = 1, .max = 7, .allowed = "1 to 7"},
    SWITCH("early_free", GC_OPT_EARLY_FREE, 1),
    {"max_pause", FORM_MICROSECONDS, GC_OPT_MAX_PAUSE_US, .initial = 1000, .min = 50, .max = INT64_MAX,
     .allowed = "a time from 50us upward, in us, ms, s or m"},
    {"cycle", FORM_PERCENT, GC_OPT_CYCLE_PERCENT, .initial = 200, .min = 0, .max = 1000,
     .allowed = "0% to 1000%"},
    {"stepmul", FORM_COUNT, GC_OPT_STEPMUL, .initial = 100, .min = 1, .max = 1000, .allowed = "1 to 1000"},
    {"stepsize", FORM_COUNT, GC_OPT_STEPSIZE, .initial = 16, .min = 0, .max = 60, .allowed = "0 to 60"},
    LIMIT("soft_limit", GC_OPT_SOFT_LIMIT),
    LIMIT("hard_limit", GC_OPT_HARD_LIMIT),
    {"idle", FORM_MILLISECONDS, GC_OPT_IDLE_MS, .initial = 10000, .min = 0, .max = INT64_MAX,
     .allowed = "off, or a time from 1ms upward, in us, ms, s or m"},
    CHOICE("finalizers", GC_OPT_AUTO_FINALIZERS, 1, "manual", "auto"),
    CHOICE("misuse", GC_OPT_ABORT_ON_MISUSE, 0, "report", "abort"),
    SWITCH("labels", GC_OPT_LABELS, 0),
    SWITCH("verify", GC_OPT_VERIFY, 0),
    SWITCH("stress", GC_OPT_STRESS, 0),
    SWITCH("log", GC_OPT_LOG, 0),
    {"name", FORM_NAME,
     .allowed = "up to 127 bytes of text, in quotes if it holds a space, comma, semicolon or ="},
};
_Static_assert(HEAP_NAME_MAX == 127, "the row for name states the limit");

const option_key *key_named(span name) {
    for (const option_key *key = option_keys; key < option_keys + KEY_COUNT; key++) {
        if (span_is(name, key->name)) {
            return key;
        }
    }
    return NULL;
}

const option_key *key_of_option(gc_option option) {
    for (const option_key *key = option_keys; key < option_keys + KEY_COUNT; key++) {
        if (key->form != FORM_NAME &&
            (key->option == option || (key->form == FORM_THRESHOLD && key->bytes_option == option))) {
            return key;
        }
    }
    return NULL;
}

enum { COMPARED_MAX = 24 }; /* longer than any key */

/* Edit distance. A letter left out costs 1, an extra letter or a swap of neighbours 2, and a wrong letter 3,
 * so that a part of a key ("pause") finds that key. */
static size_t slips(span typed, const char *key) {
    const size_t rows = min_size(span_length(typed), COMPARED_MAX);
    const size_t columns = strlen(key);
    size_t cost[COMPARED_MAX + 1][COMPARED_MAX + 1];
    for (size_t row = 0; row <= rows; row++) {
        for (size_t column = 0; column <= columns; column++) {
            if (row == 0 || column == 0) {
                cost[row][column] = 2 * row + column;
                continue;
            }
            const int letter = ascii_fold(typed.start[row - 1]);
            size_t best = cost[row - 1][column - 1] + (letter == key[column - 1] ? 0 : 3);
            best = min_size(best, min_size(cost[row - 1][column] + 2, cost[row][column - 1] + 1));
            if (row > 1 && column > 1 && letter == key[column - 2] &&
                ascii_fold(typed.start[row - 2]) == key[column - 1]) {
                best = min_size(best, cost[row - 2][column - 2] + 2);
            }
            cost[row][column] = best;
        }
    }
    return cost[rows][columns];
}

/* Whether the first word of one is the whole of the other, as in "soft" and "minor_percent". */
static bool shares_first_word(span typed, const char *key) {
    size_t same = 0;
    while (same < span_length(typed) && ascii_fold(typed.start[same]) == key[same] && key[same] != '\0') {
        same++;
    }
    return same == span_length(typed) ? key[same] == '_'
                                      : key[same] == '\0' && ascii_fold(typed.start[same]) == '_';
}

/* Slips are few if they cost no more than two wrong letters, and less in a short word. */
const option_key *key_nearest(span name) {
    const option_key *nearest = option_keys;
    for (const option_key *key = option_keys + 1; key < option_keys + KEY_COUNT; key++) {
        if (slips(name, key->name) < slips(name, nearest->name)) {
            nearest = key;
        }
    }
    const bool has_few_slips =
        slips(name, nearest->name) <= min_size(min_size(span_length(name), strlen(nearest->name)), 6);
    return has_few_slips || shares_first_word(name, nearest->name) ? nearest : NULL;
}
