#include "options/keys.h"

#include "base/compiler.h"

#include <assert.h>

/* A form that is one of two words, which stand for 0 and 1. */
#define CHOICE(zero, one) (&(const value_form){.words = {zero, one}})

static const char ON_OR_OFF[] = "on or off";
static const char ANY_LIMIT[] = "off, a size such as 512M, or a share of memory up to 100%";

/* Options are printed in this order. docs/options.md repeats the defaults, and a test compares the two. */
const option_key option_keys[] = {
    {"mode", CHOICE("generational", "incremental"), GC_OPT_MODE, .initial = GC_GENERATIONAL, .max = 1,
     .allowed = "generational or incremental"},
    {"auto", &FORM_SWITCH, GC_OPT_AUTO, .initial = 1, .max = 1, .allowed = ON_OR_OFF},
    {"minor", &FORM_THRESHOLD, GC_OPT_MINOR_PERCENT, GC_OPT_MINOR_BYTES, .initial = 0, .max = 200,
     .allowed = "auto, 1% to 200%, or a size such as 512K"},
    {"major", &FORM_THRESHOLD, GC_OPT_MAJOR_PERCENT, GC_OPT_MAJOR_BYTES, .initial = 0, .max = 1000,
     .allowed = "auto, 1% to 1000%, or a size such as 64M"},
    {"tenure", &FORM_COUNT, GC_OPT_TENURE, .initial = 1, .min = 1, .max = 7, .allowed = "1 to 7"},
    {"early_free", &FORM_SWITCH, GC_OPT_EARLY_FREE, .initial = 1, .max = 1, .allowed = ON_OR_OFF},
    {"max_pause", &FORM_MICROSECONDS, GC_OPT_MAX_PAUSE_US, .initial = 1000, .min = 50, .max = INT64_MAX,
     .allowed = "a time from 50us upward, in us, ms, s or m"},
    {"cycle", &FORM_PERCENT, GC_OPT_CYCLE_PERCENT, .initial = 200, .max = 1000, .allowed = "0% to 1000%"},
    {"stepmul", &FORM_COUNT, GC_OPT_STEPMUL, .initial = 100, .min = 1, .max = 1000, .allowed = "1 to 1000"},
    {"stepsize", &FORM_COUNT, GC_OPT_STEPSIZE, .initial = 16, .max = 60, .allowed = "0 to 60"},
    {"soft_limit", &FORM_LIMIT, GC_OPT_SOFT_LIMIT, .initial = 0, .max = INT64_MAX, .allowed = ANY_LIMIT},
    {"hard_limit", &FORM_LIMIT, GC_OPT_HARD_LIMIT, .initial = 0, .max = INT64_MAX, .allowed = ANY_LIMIT},
    {"huge_pages", &FORM_SWITCH, GC_OPT_HUGE_PAGES, .initial = 0, .max = 1, .allowed = ON_OR_OFF},
    {"idle", &FORM_MILLISECONDS, GC_OPT_IDLE_MS, .initial = 10000, .max = INT64_MAX,
     .allowed = "off, or a time from 1ms upward, in us, ms, s or m"},
    {"shared", &FORM_SWITCH, GC_OPT_SHARED, .initial = 0, .max = 1, .allowed = ON_OR_OFF},
    {"background", &FORM_SWITCH, GC_OPT_BACKGROUND, .initial = 0, .max = 1, .allowed = ON_OR_OFF},
    {"finalizers", CHOICE("manual", "auto"), GC_OPT_AUTO_FINALIZERS, .initial = 1, .max = 1,
     .allowed = "manual or auto"},
    {"misuse", CHOICE("report", "abort"), GC_OPT_ABORT_ON_MISUSE, .initial = 0, .max = 1,
     .allowed = "report or abort"},
    {"labels", &FORM_SWITCH, GC_OPT_LABELS, .initial = 0, .max = 1, .allowed = ON_OR_OFF},
    {"sample", &FORM_SIZE, GC_OPT_SAMPLE, .initial = 0, .max = (int64_t)1 << 40,
     .allowed = "off, or a size up to 1T, such as 512K"},
    {"verify", &FORM_STRICTNESS, GC_OPT_VERIFY, .initial = 0, .max = VERIFY_STRICT,
     .allowed = "on, off or strict"},
    {"stress", &FORM_SWITCH, GC_OPT_STRESS, .initial = 0, .max = 1, .allowed = ON_OR_OFF},
    {"log", &FORM_SWITCH, GC_OPT_LOG, .initial = 0, .max = 1, .allowed = ON_OR_OFF},
    {"name", &FORM_NAME,
     .allowed = "up to 127 bytes of text, in quotes if it holds a space, comma, semicolon or ="},
};
const size_t KEY_COUNT = sizeof option_keys / sizeof *option_keys;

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
        if (key->form != &FORM_NAME &&
            (key->option == option || (key->form == &FORM_THRESHOLD && key->size_option == option))) {
            return key;
        }
    }
    return NULL;
}

enum { COMPARED_MAX = 24 }; /* only this many bytes of a misspelt key are compared */

/* A letter left out costs 1, an extra letter or a swap of neighbours 2, and a wrong letter 3. Leaving out is
 * cheapest so that a part of a key, such as "pause", finds that key. */
static size_t edit_distance(span typed, const char *key) {
    const size_t rows = min_size(span_length(typed), COMPARED_MAX);
    const size_t columns = strlen(key);
    assert(columns <= COMPARED_MAX);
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

/* Whether one is the other followed by '_' and more: "soft" for soft_limit, or "minor_percent" for minor. */
static bool shares_first_word(span typed, const char *key) {
    size_t same = 0;
    while (same < span_length(typed) && ascii_fold(typed.start[same]) == key[same] && key[same] != '\0') {
        same++;
    }
    return same == span_length(typed) ? key[same] == '_'
                                      : key[same] == '\0' && ascii_fold(typed.start[same]) == '_';
}

const option_key *key_nearest(span name) {
    const option_key *nearest = option_keys;
    for (const option_key *key = option_keys + 1; key < option_keys + KEY_COUNT; key++) {
        if (edit_distance(name, key->name) < edit_distance(name, nearest->name)) {
            nearest = key;
        }
    }
    /* A key is close if it is at most two wrong letters away. Short words must be closer than that. */
    const size_t tolerance = min_size(min_size(span_length(name), strlen(nearest->name)), 6);
    const bool is_close = edit_distance(name, nearest->name) <= tolerance;
    return is_close || shares_first_word(name, nearest->name) ? nearest : NULL;
}
