/* The table of options: for each key, the form of its value, its range and its default. */
#ifndef GENGC_OPTIONS_KEYS_H
#define GENGC_OPTIONS_KEYS_H

#include "options/settings.h"
#include "options/span.h"

typedef enum {
    FORM_SWITCH,       /* on or off */
    FORM_CHOICE,       /* one of two words */
    FORM_COUNT,        /* N */
    FORM_PERCENT,      /* N% */
    FORM_THRESHOLD,    /* N% in `option`, or SIZE in `bytes_option`; the other is 0 */
    FORM_LIMIT,        /* off, SIZE, or N% of the machine; stored in bytes */
    FORM_MICROSECONDS, /* TIME */
    FORM_MILLISECONDS, /* off or TIME */
    FORM_NAME          /* TEXT, stored apart from the numbers */
} value_form;

typedef struct {
    const char *name;
    value_form form;
    gc_option option;
    int64_t initial;
    int64_t min; /* a threshold whose min is 0 can be auto */
    int64_t max;
    const char *allowed;  /* for messages */
    const char *words[2]; /* a choice's words for 0 and 1 */
    gc_option bytes_option;
} option_key;

enum { KEY_COUNT = 20 };
extern const option_key option_keys[KEY_COUNT];

/* Both return NULL if there is none. */
const option_key *key_named(span name);
const option_key *key_of_option(gc_option option);
/* The key that the fewest slips of typing would turn into `name`, or NULL if every key is far from it. */
const option_key *key_nearest(span name);

#endif
